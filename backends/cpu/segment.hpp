#pragma once

#include <memory>
#include <optional>
#include <span>

#include "base/pages.hpp"
#include "cpu/basis.hpp"
#include "cpu/session.hpp"
#include "cpu/summaries.hpp"

namespace truenear::cpu {

// The codes of some rows: in memory of its own, or in a gallery file's cache. Either way the bytes
// are a header, the basis, the order, the summaries and the bands, each aligned to 64.
//
// With a fitted basis it is a *layout*: it has an order and neighbourhoods, and never changes.
// Otherwise its rows are in the order of adding, and it may grow.
class Segment {
 public:
  // Covers the bytes, the limits of the rows' codes and the meaning of their terms.
  static constexpr const char* kCacheFormat = "cpu-staged-v1";

  struct Header {
    [[nodiscard]] bool is_possible(size_t dim) const;

    uint32_t capacity;
    Basis::Shape shape;
  };
  struct Offsets {
    Offsets(size_t dim, const Header& header);

    size_t basis;
    size_t order;
    size_t errors;
    size_t neighbourhoods;
    size_t bands;
    size_t end;
  };

  Segment(const Session& session, const void* rows, size_t capacity);
  // A layout of the rows in this order, whose panels are yet to be coded.
  Segment(const Session& session, const void* rows, std::shared_ptr<const Basis> basis,
          std::span<const uint16_t> order);
  static std::unique_ptr<Segment> from_cache(const Session& session, const void* rows,
                                             size_t row_count, std::span<const std::byte> cache,
                                             const Segment* like);
  // In layout/build.cpp. Null if a layout would not scan faster.
  static std::unique_ptr<Segment> lay_out(const Session& session, const tn_layout_request& request);

  void watch_erased(const uint64_t* erased) { erased_ = erased; }
  // Where a new basis is due, the plain one `like` is taken if its centre suits these rows.
  void append(size_t first_row, size_t row_count, size_t threads,
              const std::shared_ptr<const Basis>& like = nullptr);
  void describe(tn_segment_info& info) const;
  void multiply(const tn_multiply_request& request) const {
    plugin::for_each_product(request, rows_, session_.kernel.multiply);
  }

  // In audit.cpp: whether these panels' codes are true to the rows that have no bit in `removed`.
  [[nodiscard]] bool bounds_its_rows(size_t first_panel, size_t end_panel,
                                     const uint64_t* removed) const;

  // Null unless it is a layout.
  [[nodiscard]] const uint16_t* order() const {
    return basis_->is_fitted ? reinterpret_cast<const uint16_t*>(bytes_ + offsets_.order) : nullptr;
  }
  [[nodiscard]] const Basis& basis() const { return *basis_; }
  [[nodiscard]] const std::shared_ptr<const Basis>& shared_basis() const { return basis_; }
  [[nodiscard]] size_t panel_count() const { return panel_count_; }
  [[nodiscard]] Panel panel(size_t index) const {
    return Panel::at(bytes_ + offsets_.bands, basis_->stages, panel_count_, index);
  }
  // Each of these holds the panel, in lane index % kSummaryLanes.
  [[nodiscard]] LargestErrors& largest_errors(size_t index) const {
    return reinterpret_cast<LargestErrors*>(bytes_ + offsets_.errors)[index / kSummaryLanes];
  }
  [[nodiscard]] Neighbourhoods* neighbourhoods(size_t index) const {
    if (!basis_->is_fitted) return nullptr;
    return reinterpret_cast<Neighbourhoods*>(bytes_ + offsets_.neighbourhoods) +
           index / kSummaryLanes;
  }

 private:
  // Without `cache`, it allocates.
  Segment(const Session& session, const void* rows, size_t capacity,
          std::shared_ptr<const Basis> basis, const std::byte* cache);

  const Session& session_;
  core::RowView rows_;
  const uint64_t* erased_ = nullptr;
  size_t capacity_;
  size_t panel_count_;
  std::shared_ptr<const Basis> basis_;
  Offsets offsets_;
  std::optional<core::Pages> own_bytes_;
  std::byte* bytes_;  // never written if they are a cache
};

}  // namespace truenear::cpu

#pragma once

#include "cpu/segment.hpp"
#include "gpu/dense_rows.hpp"
#include "gpu/session.hpp"

namespace truenear::gpu {

// The codes that `cpu` would hold, and a copy of their bands and neighbourhoods on the device if
// there is room. The copy has its full size from the start, so appending never moves it.
class Segment {
 public:
  static constexpr const char* kCacheFormat = cpu::Segment::kCacheFormat;

  Segment(Session& session, const void* rows, size_t capacity);
  // With the codes of `row_count` rows in place.
  Segment(Session& session, const void* rows, std::unique_ptr<cpu::Segment> codes,
          size_t row_count);
  static std::unique_ptr<Segment> from_cache(Session& session, const void* rows, size_t row_count,
                                             std::span<const std::byte> cache, const Segment* like);
  static std::unique_ptr<Segment> lay_out(Session& session, tn_layout_request request);

  void watch_erased(const uint64_t* erased) { codes_->watch_erased(erased); }
  void append(size_t first_row, size_t row_count, size_t threads);
  void describe(tn_segment_info& info) const { codes_->describe(info); }
  void multiply(const tn_multiply_request& request) const { dense_rows_.multiply(request); }

  [[nodiscard]] const cpu::Segment& codes() const { return *codes_; }
  [[nodiscard]] bool is_resident() const { return resident_.buffer() != nullptr; }
  // In bytes. A layout's neighbourhoods follow.
  [[nodiscard]] size_t bands_size() const {
    return codes_->panel_count() * codes_->basis().stages.panel_bytes();
  }
  // Where work on this lane finds the codes of these rows: the copy, or else the lane's slab.
  const Buffer& bring(Lane& lane, size_t first_row, size_t end_row) const;

 private:
  void require_room() const;
  [[nodiscard]] size_t device_size() const;
  void upload(Lane& lane, Buffer& buffer, size_t first_row, size_t end_row) const;
  void catch_up() const;

  Session& session_;
  std::unique_ptr<cpu::Segment> codes_;
  Residency::Allocation resident_;
  mutable DenseRows dense_rows_;
  size_t row_count_;
  // Fewer only after an upload has failed, which the next scan makes good.
  mutable size_t uploaded_rows_ = 0;
  mutable std::mutex upload_mutex_;
};

}  // namespace truenear::gpu

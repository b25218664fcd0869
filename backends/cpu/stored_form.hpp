// A segment's codes as a gallery file keeps them: its cache, and then a checksum for each row of
// each panel. Whatever belongs to one row is a *lane*: the same 32-bit word of each of its panel's
// lines. So a row can be wiped while the others stay in use, and no checksum has to change.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/isa.hpp"
#include "cpu/segment.hpp"

namespace truenear::cpu {

class StoredForm {
 public:
  // Some lines of `lanes` words each, of which those in `mask` are to be zeros.
  struct Piece {
    size_t offset;
    size_t bytes;
    size_t lanes;
    uint32_t mask;

    void wipe(std::byte* start) const;
  };

  static constexpr size_t kLeastBytes = sizeof(Segment::Header);
  // From the first bytes of a cache. Nothing if they are impossible.
  static std::optional<StoredForm> of(size_t dim, const std::byte* cache);

  [[nodiscard]] size_t row_count() const { return header_.capacity; }
  [[nodiscard]] size_t panel_count() const { return core::divide_up(row_count(), kPanelRows); }
  // The first bytes, which never change, and which the rows' checksums leave out.
  [[nodiscard]] size_t fixed_bytes() const { return offsets_.errors; }
  [[nodiscard]] size_t cache_bytes() const { return offsets_.end; }
  [[nodiscard]] size_t size() const { return cache_bytes() + panel_count() * kStepBytes; }

  // A bit for each lane of the panel whose row has its bit in `rows`.
  [[nodiscard]] uint32_t lanes_of(const std::byte* cache, size_t panel, const uint64_t* rows) const;

  [[nodiscard]] uint32_t used_lanes(size_t panel) const {
    return UINT32_MAX >> (kPanelRows - std::min(kPanelRows, row_count() - panel * kPanelRows));
  }

  [[nodiscard]] std::vector<uint32_t> checksums(const std::byte* cache, core::Isa isa) const;
  // Whether each row that has no bit in `removed` passes its checksum.
  [[nodiscard]] bool is_sound(const std::byte* stored, const uint64_t* removed,
                              core::Isa isa) const;

  // What to wipe for these lanes. With all of them, the panel's summaries go too.
  [[nodiscard]] std::vector<Piece> pieces(size_t panel, uint32_t lanes) const;

 private:
  using Checksums = std::array<uint32_t, kPanelRows>;

  StoredForm(size_t dim, const Segment::Header& header)
      : header_(header), offsets_(dim, header), stages_(dim, header.shape.is_fitted != 0) {}

  // Each calls visit(offset, bytes).
  template <class Visit>
  void for_each_run_of_lines(size_t panel, const Visit& visit) const;
  template <class Visit>
  void for_each_summary(size_t panel, const Visit& visit) const;
  [[nodiscard]] Checksums checksums_of(const std::byte* cache, size_t panel, core::Isa isa) const;

  Segment::Header header_;
  Segment::Offsets offsets_;
  Stages stages_;
};

}  // namespace truenear::cpu

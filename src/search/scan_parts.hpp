#pragma once

#include <memory>
#include <span>
#include <vector>

#include "base/scratch.hpp"
#include "search/filter.hpp"

namespace truenear::core {

// The parts that one scan reads, as they were when it began, with their eligible rows. Those are in
// the order of adding, until reorder() or gather().
class ScanParts {
 public:
  struct Part {
    const tn_segment* handle;
    const uint64_t* mask;
    Slot first;
    const SealedPart* layout = nullptr;  // if it has an order of its own
    const uint16_t* order = nullptr;     // that order, once the mask is in it
    const Slot* slots = nullptr;         // if they were gathered

    [[nodiscard]] Slot slot(size_t row) const {
      if (slots != nullptr) return slots[row];
      return {first.segment,
              first.row + (order != nullptr ? order[row] : static_cast<uint32_t>(row))};
    }
  };

  ScanParts(const Corpus& corpus, const Eligible& eligible);

  [[nodiscard]] const Part& operator[](size_t index) const { return parts_[index]; }
  [[nodiscard]] std::span<const size_t> sizes() const { return sizes_; }
  // As in Workload.
  [[nodiscard]] size_t panel_rows() const { return panel_rows_; }
  [[nodiscard]] size_t laid_out_rows() const { return laid_out_rows_; }

  // Puts the masks of layouts into their order, as the back end needs them.
  void reorder(size_t threads);
  // Where a row comes in the scan's order, as a slot of its segment; and the other way round.
  [[nodiscard]] Slot place_of(Slot slot) const;
  [[nodiscard]] Slot slot_at(Slot place) const;
  // The first place from which on are all the rows that were added after this one.
  [[nodiscard]] Slot first_place_after(Slot slot) const;

  // Replaces all parts by one with copies of the eligible rows, which fit a segment.
  void gather(const Corpus& corpus, const Eligible& eligible, size_t threads);

 private:
  void add(const Part& part, size_t size);
  [[nodiscard]] const SealedPart* reordered(Slot slot) const;

  Scratch<std::shared_ptr<const SegmentCodes>> held_;
  Scratch<Scratch<uint64_t>> reordered_masks_;
  Scratch<Part> parts_;
  Scratch<size_t> sizes_;
  size_t panel_rows_ = 0;
  size_t laid_out_rows_ = 0;
  bool is_reordered_ = false;

  std::vector<Slot> gathered_slots_;
  std::unique_ptr<ResidentRows> gathered_rows_;
  SegmentHandle gathered_{nullptr, nullptr};
};

}  // namespace truenear::core

#pragma once

#include <memory>
#include <span>
#include <vector>

#include "search/filter.hpp"

namespace truenear::core {

// The back end's segments that one scan reads, as they were when it began, with the eligible rows
// in the back end's order.
class ScanParts {
 public:
  struct Part {
    const tn_segment* handle;
    const uint64_t* mask;
    Slot first;
    const uint16_t* order = nullptr;  // if the rows from `first` on were reordered
    const Slot* slots = nullptr;      // if they were gathered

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

  // Replaces all parts by one with copies of the eligible rows, which fit a segment.
  void gather(const Corpus& corpus, const Eligible& eligible, size_t threads);

 private:
  void add(Part part, size_t size, std::span<const uint16_t> places);

  std::vector<std::shared_ptr<const SegmentCodes>> held_;
  std::vector<std::vector<uint64_t>> reordered_masks_;
  std::vector<Part> parts_;
  std::vector<size_t> sizes_;
  size_t panel_rows_ = 0;
  size_t laid_out_rows_ = 0;

  std::vector<Slot> gathered_slots_;
  std::unique_ptr<ResidentRows> gathered_rows_;
  SegmentHandle gathered_{nullptr, nullptr};
};

}  // namespace truenear::core

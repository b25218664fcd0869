#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

#include "base/elements.hpp"

namespace truenear::codes {

// Packed rows, as coding reads them. An erased row may hold anything, so another stands in for it.
struct RowSource {
  [[nodiscard]] bool is_erased(size_t row) const {
    return erased != nullptr && (erased[row / 64] >> (row % 64) & 1U) != 0;
  }
  [[nodiscard]] bool is_all_erased() const { return next_whole(0) == count; }

  // Not if all are erased. The stand-ins are scattered, so that they weigh on no statistic.
  const float* fetch(size_t row, core::Scratch<float>& room) const {
    if (is_erased(row)) {
      row = next_whole(((row + 1) * 0x9E3779B97F4A7C15U >> 40U) % count);
      if (row == count) row = next_whole(0);
    }
    return view.from(row).fetch(1, room);
  }

  core::RowView view;
  size_t count;
  const uint64_t* erased = nullptr;  // a bit for each row, or null

 private:
  [[nodiscard]] size_t next_whole(size_t row) const {
    while (row < count && is_erased(row))
      row += static_cast<size_t>(std::countr_one(erased[row / 64] >> (row % 64)));
    return row < count ? row : count;
  }
};

}  // namespace truenear::codes

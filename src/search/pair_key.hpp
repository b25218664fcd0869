#pragma once

#include <cstdint>

#include "gallery/row_store.hpp"

namespace truenear::core {

// A row and one of a group's queries, in one word.
class PairKey {
 public:
  static constexpr uint32_t kMostQueries = 1U << 23U;

  PairKey() = default;
  PairKey(Slot slot, uint32_t query)
      : bits_((uint64_t{slot.segment} << Slot::kRowBits | slot.row) << kRowShift | query) {}

  // Rises with the slot.
  [[nodiscard]] uint64_t row_number() const { return bits_ >> kRowShift; }
  [[nodiscard]] Slot slot() const {
    return {static_cast<uint32_t>(row_number() >> Slot::kRowBits),
            static_cast<uint32_t>(row_number() % (1U << Slot::kRowBits))};
  }
  [[nodiscard]] uint32_t query() const { return static_cast<uint32_t>(bits_ % kMostQueries); }

  // Whether it has had the float32 check.
  [[nodiscard]] bool is_checked() const { return (bits_ & kMostQueries) != 0; }
  [[nodiscard]] PairKey as_checked() const {
    PairKey checked = *this;
    checked.bits_ |= kMostQueries;
    return checked;
  }

 private:
  static constexpr unsigned kRowShift = 64 - Slot::kSegmentBits - Slot::kRowBits;
  static_assert(2 * kMostQueries == 1U << kRowShift);

  uint64_t bits_;
};

}  // namespace truenear::core

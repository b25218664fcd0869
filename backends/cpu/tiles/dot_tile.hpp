// A register tile for sets that multiply each lane's four bytes by one step of a query. They have:
//
//   kMostSums                          how many registers may hold sums
//   Factor, load_factor(factor, step)  one step of a query, ready to multiply
//   add_dots(sums, rows, factor)       the multiplication
#pragma once

#include <algorithm>
#include <bit>

#include "cpu/tiles/select.hpp"

namespace truenear::cpu::tiles {

// The fewer the queries, the more rows it takes. If registers are still left, odd and even steps
// get sums of their own, so that fewer instructions wait for the one before.
template <class Set, size_t kQueries>
struct DotTile {
  using Integers = typename Set::Integers;
  static constexpr size_t kVectors =
      std::min(codes::kPanelRows / Set::kLanes, std::bit_floor(Set::kMostSums / kQueries));
  static constexpr size_t kRows = kVectors * Set::kLanes;
  static constexpr size_t kSums = kVectors * kQueries;
  static constexpr size_t kChains = kSums < 8 ? 2 : 1;

  Integers sums[kChains][kSums];

  // Sums are ordered so that the operand of which there are fewer is the one kept in registers.
  static constexpr size_t query_of(size_t sum) {
    return kVectors > kQueries ? sum % kQueries : sum / kVectors;
  }
  static constexpr size_t row_of(size_t sum) {
    return (kVectors > kQueries ? sum / kQueries : sum % kVectors) * Set::kLanes;
  }

  TRUENEAR_INLINE void load(const int32_t (*products)[codes::kPanelRows], size_t first_row) {
#pragma GCC unroll 32
    for (size_t sum = 0; sum < kSums; ++sum) {
      load_lanes(sums[0][sum], products[query_of(sum)] + first_row + row_of(sum));
      if constexpr (kChains == 2) sums[1][sum] = Integers{};
    }
  }

  template <size_t kSteps>
  TRUENEAR_INLINE void add(const uint8_t* rows, const uint32_t* query_codes, size_t stride) {
#pragma GCC unroll 2
    for (size_t step = 0; step < kSteps; ++step, rows += codes::kStepBytes) {
      Integers bytes[kVectors];
      typename Set::Factor factors[kQueries];
#pragma GCC unroll 32
      for (size_t sum = 0; sum < kSums; ++sum) {
        // Each operand is loaded at its first use.
        const size_t query = query_of(sum);
        Integers& row_bytes = bytes[row_of(sum) / Set::kLanes];
        if (query == 0) {
          load_lanes(row_bytes, rows + row_of(sum) * codes::kStepDims);
          if constexpr (!Set::kSeesOffset) row_bytes ^= static_cast<int32_t>(0x80808080U);
        }
        if (row_of(sum) == 0) Set::load_factor(factors[query], query_codes + query * stride + step);
        Set::add_dots(sums[step % kChains][sum], row_bytes, factors[query]);
      }
    }
  }

  TRUENEAR_INLINE void store(int32_t (*products)[codes::kPanelRows], size_t first_row) const {
#pragma GCC unroll 32
    for (size_t sum = 0; sum < kSums; ++sum) {
      Integers total = sums[0][sum];
      if constexpr (kChains == 2) total += sums[1][sum];
      std::memcpy(products[query_of(sum)] + first_row + row_of(sum), &total, sizeof(total));
    }
  }
};

}  // namespace truenear::cpu::tiles

// A register tile for sets that multiply each lane's four bytes by one step of a query. They have:
//
//   kMostSums                          how many registers may hold sums
//   Factor, load_factor(factor, step)  one step of a query, ready to multiply
//   add_dots(sums, rows, factor)       the multiplication
#pragma once

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "cpu/kernel.hpp"

namespace truenear::cpu::tiles {

template <class Vector, class Value>
TRUENEAR_INLINE void load_lanes(Vector& lanes, const Value* source) {
  std::memcpy(&lanes, source, sizeof(lanes));
}

// Calls body(i) for each i below kCount, as a constant. Unlike an unrolled loop, this is resolved
// early enough for the compiler to keep an array in registers.
template <size_t kCount, class Body>
TRUENEAR_INLINE void repeat(const Body& body) {
  [&]<size_t... kIndex>(std::index_sequence<kIndex...>) TRUENEAR_INLINED {
    (body(std::integral_constant<size_t, kIndex>{}), ...);
  }
  (std::make_index_sequence<kCount>{});
}

// The fewer the queries, the more rows it takes. If registers are still left, odd and even steps
// get sums of their own, so that fewer instructions wait for the one before.
template <class Set, size_t kQueries>
struct DotTile {
  using Integers = typename Set::Integers;
  static constexpr size_t kVectors =
      std::min(kPanelRows / Set::kLanes, std::bit_floor(Set::kMostSums / kQueries));
  static constexpr size_t kRows = kVectors * Set::kLanes;
  static constexpr size_t kSums = kVectors * kQueries;
  static constexpr size_t kChains = kSums < 8 ? 2 : 1;

  Integers sums[kChains][kSums];

  // Sums are ordered so that the operand of which there are fewer is the one kept in registers.
  static constexpr size_t query_of(size_t sum) {
    return kVectors > kQueries ? sum % kQueries : sum / kVectors;
  }
  static constexpr size_t vector_of(size_t sum) {
    return kVectors > kQueries ? sum / kQueries : sum % kVectors;
  }

  TRUENEAR_INLINE void start(const uint32_t (&starts)[kQueries]) {
    repeat<kSums>([&](auto sum) TRUENEAR_INLINED {
      Set::fill(sums[0][sum], starts[query_of(sum)]);
      if constexpr (kChains == 2) sums[1][sum] = Integers{};
    });
  }

  // Two steps, whose codes are at `word` among each query's words.
  TRUENEAR_INLINE void add(const uint8_t* rows, const uint32_t* const (&words)[kQueries],
                           size_t word) {
    repeat<2>([&](auto step) TRUENEAR_INLINED {
      Integers bytes[kVectors];
      typename Set::Factor factors[kQueries];
      repeat<kSums>([&](auto sum) TRUENEAR_INLINED {
        // Each operand is loaded at its first use.
        constexpr size_t kQuery = query_of(sum);
        constexpr size_t kVector = vector_of(sum);
        if constexpr (kQuery == 0) {
          load_lanes(bytes[kVector], rows + step * kStepBytes + kVector * sizeof(Integers));
          if constexpr (Set::kKind == Lanes::k32BitSigned) bytes[kVector] ^= 0x80808080U;
        }
        if constexpr (kVector == 0) Set::load_factor(factors[kQuery], words[kQuery] + word + step);
        Set::add_dots(sums[step % kChains][sum], bytes[kVector], factors[kQuery]);
      });
    });
  }

  TRUENEAR_INLINE void get(Integers& out, size_t query, size_t vector) const {
    const size_t sum = kVectors > kQueries ? vector * kQueries + query : query * kVectors + vector;
    out = sums[0][sum];
    if constexpr (kChains == 2) out += sums[1][sum];
  }
};

}  // namespace truenear::cpu::tiles

// A register tile for sets that multiply bytes into 16-bit lanes. They have:
//
//   Factor, load_factor(factor, step)  one step of a query, ready to multiply
//   multiply(products, rows, factor)   in each lane, the sum of two products
//   add(sums, products)                modulo 2^16
#pragma once

#include "cpu/tiles/dot_tile.hpp"

namespace truenear::cpu::tiles {

template <class Set, size_t kQueries>
struct WordTile {
  using Integers = typename Set::Integers;
  static constexpr size_t kVectors = 4;
  static constexpr size_t kRows = kVectors * Set::kLanes;

  Integers sums[kQueries][kVectors];

  TRUENEAR_INLINE void start(const uint32_t (&starts)[kQueries]) {
    repeat<kQueries>([&](auto query) TRUENEAR_INLINED {
      repeat<kVectors>([&](auto vector)
                           TRUENEAR_INLINED { Set::fill(sums[query][vector], starts[query]); });
    });
  }

  // Two steps, whose codes are at `word` among each query's words. Two multiplications and then two
  // additions keep more of a Zen's pipes busy than one and one.
  TRUENEAR_INLINE void add(const uint8_t* rows, const uint32_t* const (&words)[kQueries],
                           size_t word) {
    repeat<2>([&](auto step) TRUENEAR_INLINED {
      typename Set::Factor factors[kQueries];
      repeat<kQueries>([&](auto query) TRUENEAR_INLINED {
        Set::load_factor(factors[query], words[query] + word + step);
      });
      repeat<kVectors>([&](auto vector) TRUENEAR_INLINED {
        Integers bytes;
        Integers products[kQueries];
        load_lanes(bytes, rows + step * kStepBytes + vector * sizeof(Integers));
        repeat<kQueries>([&](auto query) TRUENEAR_INLINED {
          Set::multiply(products[query], bytes, factors[query]);
        });
        repeat<kQueries>([&](auto query)
                             TRUENEAR_INLINED { Set::add(sums[query][vector], products[query]); });
      });
    });
  }

  TRUENEAR_INLINE void get(Integers& out, size_t query, size_t vector) const {
    out = sums[query][vector];
  }
};

}  // namespace truenear::cpu::tiles

// 16 rows by 6 queries with usmmla, which multiplies 2 rows by 2 queries over 8 dimensions. That is
// twice the work of usdot, but its operands must be interleaved first, which pays from 4 queries
// on.
#include "cpu/kernel.hpp"

#ifdef TRUENEAR_NEON_I8MM

#include <type_traits>

#include "cpu/neon/vectors.hpp"
#include "cpu/tiles/scan.hpp"

namespace truenear::cpu {
namespace {

// With an odd number of queries, the last is paired with itself.
template <size_t kQueries>
struct MatrixTile {
  using Integers = NeonVectors::Integers;
  static constexpr size_t kLanes = NeonVectors::kLanes;
  static constexpr size_t kRows = 16;
  static constexpr size_t kVectors = kRows / kLanes;
  static constexpr size_t kPairs = (kQueries + 1) / 2;

  // Each holds one row's products with a pair of queries, and then the next row's.
  Integers low[kPairs][kVectors];   // rows 0 and 1 of a vector
  Integers high[kPairs][kVectors];  // rows 2 and 3

  static constexpr size_t second_of(size_t pair) { return std::min(2 * pair + 1, kQueries - 1); }

  TRUENEAR_NEON_I8MM static void add_matrices(Integers& sums, Integers rows, Integers queries) {
    asm volatile("usmmla %0.4s, %1.16b, %2.16b" : "+w"(sums) : "w"(rows), "w"(queries));
  }

  TRUENEAR_INLINE void start(const uint32_t (&starts)[kQueries]) {
#pragma GCC unroll 4
    for (size_t pair = 0; pair < kPairs; ++pair) {
      const uint32x4_t both =
          vzip1q_u32(vdupq_n_u32(starts[2 * pair]), vdupq_n_u32(starts[second_of(pair)]));
#pragma GCC unroll 4
      for (size_t vector = 0; vector < kVectors; ++vector)
        low[pair][vector] = high[pair][vector] = both;
    }
  }

  TRUENEAR_INLINE void add(const uint8_t* rows, const uint32_t* const (&words)[kQueries],
                           size_t word) {
    Integers factors[kPairs];
#pragma GCC unroll 4
    for (size_t pair = 0; pair < kPairs; ++pair) {
      factors[pair] =
          vcombine_u32(vld1_u32(words[2 * pair] + word), vld1_u32(words[second_of(pair)] + word));
    }
#pragma GCC unroll 4
    for (size_t vector = 0; vector < kVectors; ++vector, rows += sizeof(Integers)) {
      Integers early;
      Integers late;
      tiles::load_lanes(early, rows);
      tiles::load_lanes(late, rows + kStepBytes);
#pragma GCC unroll 4
      for (size_t pair = 0; pair < kPairs; ++pair) {
        add_matrices(low[pair][vector], vzip1q_u32(early, late), factors[pair]);
        add_matrices(high[pair][vector], vzip2q_u32(early, late), factors[pair]);
      }
    }
  }

  TRUENEAR_INLINE void get(Integers& out, size_t query, size_t vector) const {
    const Integers& early = low[query / 2][vector];
    const Integers& late = high[query / 2][vector];
    out = query % 2 == 0 ? vuzp1q_u32(early, late) : vuzp2q_u32(early, late);
  }
};

struct NeonI8mm : NeonVectors {
  template <size_t kQueries>
  using Tile =
      std::conditional_t<(kQueries < 4), tiles::DotTile<NeonI8mm, kQueries>, MatrixTile<kQueries>>;

  static constexpr Lanes kKind = Lanes::k32Bit;

  TRUENEAR_NEON_I8MM static void add_dots(Integers& sums, const Integers& rows, Factor factor) {
    asm volatile("usdot %0.4s, %1.16b, %2.4b[0]" : "+w"(sums) : "w"(rows), "w"(factor));
  }
};

TRUENEAR_FLATTEN TRUENEAR_NEON_I8MM size_t advance_neon_i8mm(const Leg& leg, const PairList& list) {
  return tiles::advance<NeonI8mm>(leg, list);
}

// Estimates, from AVX2's and the instructions' throughput.
constexpr Costs kCosts{
    .waiting = 6, .test = 48, .rescoring = 36, .appending = 270, .reflecting = 30};

}  // namespace

template <>
const Kernel& kernel_of<core::Isa::kNeonI8mm>() {
  static constexpr Kernel kKernel{"i8-16x6-neon-i8mm", NeonI8mm::kKind, kCosts, advance_neon_i8mm,
                                  multiply_portable};
  return kKernel;
}

}  // namespace truenear::cpu

#endif

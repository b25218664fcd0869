// 16 rows by 6 queries with usmmla, which multiplies 2 rows by 2 queries over 8 dimensions. That is
// twice the work of usdot, but its operands must be interleaved first, which pays from 4 queries
// on.
#include "cpu/kernel.hpp"

#ifdef TRUENEAR_NEON_I8MM

#include <type_traits>

#include "cpu/neon/vectors.hpp"
#include "cpu/tiles/dot_tile.hpp"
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

  TRUENEAR_INLINE void load(const int32_t (*products)[codes::kPanelRows], size_t first_row) {
#pragma GCC unroll 4
    for (size_t pair = 0; pair < kPairs; ++pair) {
#pragma GCC unroll 4
      for (size_t vector = 0; vector < kVectors; ++vector) {
        const size_t row = first_row + vector * kLanes;
        const int32x4_t first = vld1q_s32(products[2 * pair] + row);
        const int32x4_t second = vld1q_s32(products[second_of(pair)] + row);
        low[pair][vector] = vzip1q_s32(first, second);
        high[pair][vector] = vzip2q_s32(first, second);
      }
    }
  }

  // A lone step is paired with itself times zero.
  template <size_t kSteps>
  TRUENEAR_INLINE void add(const uint8_t* rows, const uint32_t* query_codes, size_t stride) {
    Integers factors[kPairs];
#pragma GCC unroll 4
    for (size_t pair = 0; pair < kPairs; ++pair) {
      int32x2_t first{};
      int32x2_t second{};
      std::memcpy(&first, query_codes + 2 * pair * stride, kSteps * sizeof(uint32_t));
      std::memcpy(&second, query_codes + second_of(pair) * stride, kSteps * sizeof(uint32_t));
      factors[pair] = vcombine_s32(first, second);
    }
#pragma GCC unroll 4
    for (size_t vector = 0; vector < kVectors; ++vector, rows += sizeof(Integers)) {
      Integers early;
      Integers late;
      tiles::load_lanes(early, rows);
      tiles::load_lanes(late, rows + (kSteps - 1) * codes::kStepBytes);
#pragma GCC unroll 4
      for (size_t pair = 0; pair < kPairs; ++pair) {
        add_matrices(low[pair][vector], vzip1q_s32(early, late), factors[pair]);
        add_matrices(high[pair][vector], vzip2q_s32(early, late), factors[pair]);
      }
    }
  }

  TRUENEAR_INLINE void store(int32_t (*products)[codes::kPanelRows], size_t first_row) const {
#pragma GCC unroll 4
    for (size_t pair = 0; pair < kPairs; ++pair) {
#pragma GCC unroll 4
      for (size_t vector = 0; vector < kVectors; ++vector) {
        const size_t row = first_row + vector * kLanes;
        vst1q_s32(products[2 * pair] + row, vuzp1q_s32(low[pair][vector], high[pair][vector]));
        vst1q_s32(products[second_of(pair)] + row,
                  vuzp2q_s32(low[pair][vector], high[pair][vector]));
      }
    }
  }
};

struct NeonI8mm : NeonVectors {
  template <size_t kQueries>
  using Tile =
      std::conditional_t<(kQueries < 4), tiles::DotTile<NeonI8mm, kQueries>, MatrixTile<kQueries>>;

  static constexpr bool kSeesOffset = true;

  TRUENEAR_NEON_I8MM static void add_dots(Integers& sums, const Integers& rows, Factor factor) {
    asm volatile("usdot %0.4s, %1.16b, %2.4b[0]" : "+w"(sums) : "w"(rows), "w"(factor));
  }
};

[[gnu::flatten]] TRUENEAR_NEON_I8MM void scan_neon_i8mm(const Strip& strip,
                                                        const CodedQueries& queries,
                                                        const Verdicts& out) {
  tiles::scan<NeonI8mm>(strip, queries, out);
}

}  // namespace

const Kernel kNeonI8mmKernel{"i8-16x6-neon-i8mm", codes::kNoLimits, scan_neon_i8mm,
                             multiply_portable};

}  // namespace truenear::cpu

#endif

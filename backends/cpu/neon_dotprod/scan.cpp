// 16 rows by 6 queries with sdot. It takes two signed operands, so the rows lose their offset as
// they are loaded, once for all the queries of a tile.
#include "cpu/kernel.hpp"

#ifdef TRUENEAR_NEON_DOTPROD

#include "cpu/neon/vectors.hpp"
#include "cpu/tiles/scan.hpp"

namespace truenear::cpu {
namespace {

struct NeonDotprod : NeonVectors {
  template <size_t kQueries>
  using Tile = tiles::DotTile<NeonDotprod, kQueries>;

  static constexpr Lanes kKind = Lanes::k32BitSigned;

  TRUENEAR_NEON_DOTPROD static void add_dots(Integers& sums, const Integers& rows, Factor factor) {
    asm volatile("sdot %0.4s, %1.16b, %2.4b[0]" : "+w"(sums) : "w"(rows), "w"(factor));
  }
};

TRUENEAR_FLATTEN TRUENEAR_NEON_DOTPROD size_t advance_neon_dotprod(const Leg& leg,
                                                                   const PairList& list) {
  return tiles::advance<NeonDotprod>(leg, list);
}

// Estimates, from AVX2's and the instructions' throughput.
constexpr Costs kCosts{
    .waiting = 4, .test = 32, .rescoring = 24, .appending = 180, .reflecting = 20};

}  // namespace

template <>
const Kernel& kernel_of<core::Isa::kNeonDotprod>() {
  static constexpr Kernel kKernel{"i8-16x6-neon-dotprod", NeonDotprod::kKind, kCosts,
                                  advance_neon_dotprod, multiply_portable};
  return kKernel;
}

}  // namespace truenear::cpu

#endif

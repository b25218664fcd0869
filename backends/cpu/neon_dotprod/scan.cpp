// 16 rows by 6 queries with sdot. It takes two signed operands, so the rows lose their offset as
// they are loaded, once for all the queries of a tile.
#include "cpu/kernel.hpp"

#ifdef TRUENEAR_NEON_DOTPROD

#include "cpu/neon/vectors.hpp"
#include "cpu/tiles/dot_tile.hpp"
#include "cpu/tiles/scan.hpp"

namespace truenear::cpu {
namespace {

struct NeonDotprod : NeonVectors {
  template <size_t kQueries>
  using Tile = tiles::DotTile<NeonDotprod, kQueries>;

  static constexpr bool kSeesOffset = false;

  TRUENEAR_NEON_DOTPROD static void add_dots(Integers& sums, const Integers& rows, Factor factor) {
    asm volatile("sdot %0.4s, %1.16b, %2.4b[0]" : "+w"(sums) : "w"(rows), "w"(factor));
  }
};

[[gnu::flatten]] TRUENEAR_NEON_DOTPROD void scan_neon_dotprod(const Strip& strip,
                                                              const CodedQueries& queries,
                                                              const Verdicts& out) {
  tiles::scan<NeonDotprod>(strip, queries, out);
}

}  // namespace

const Kernel kNeonDotprodKernel{"i8-16x6-neon-dotprod", codes::kNoLimits, scan_neon_dotprod,
                                multiply_portable};

}  // namespace truenear::cpu

#endif

// 16 rows by 6 queries with vpdpbusd. Twelve sums cover its latency of five cycles on two ports,
// and leave room for the operands in 16 registers.
#include "cpu/kernel.hpp"

#ifdef TRUENEAR_AVX_VNNI

#include "cpu/avx2/vectors.hpp"
#include "cpu/tiles/scan.hpp"

namespace truenear::cpu {
namespace {

struct AvxVnni : Avx2Vectors {
  template <size_t kQueries>
  using Tile = tiles::DotTile<AvxVnni, kQueries>;

  static constexpr Lanes kKind = Lanes::k32Bit;
  static constexpr size_t kMostSums = 12;
  static constexpr size_t kMostQueries = 6;

  // Without AVX-512 in the target, this intrinsic gets its VEX encoding.
  TRUENEAR_AVX_VNNI static void add_dots(Integers& sums, const Integers& rows,
                                         const Factor& factor) {
    sums = reinterpret_cast<Integers>(_mm256_dpbusd_epi32(reinterpret_cast<__m256i>(sums),
                                                          reinterpret_cast<__m256i>(rows), factor));
    // Holds GCC to this order, without which it spills sums.
    asm volatile("" : "+x"(sums));
  }
};

TRUENEAR_FLATTEN TRUENEAR_AVX_VNNI size_t advance_avx_vnni(const Leg& leg, const PairList& list) {
  return tiles::advance<AvxVnni>(leg, list);
}

// From AVX2's and the instructions' throughput.
constexpr Costs kCosts{
    .waiting = 6, .test = 32, .rescoring = 32, .appending = 240, .reflecting = 26};

}  // namespace

template <>
const Kernel& kernel_of<core::Isa::kAvxVnni>() {
  static constexpr Kernel kKernel{"i8-16x6-avx-vnni", AvxVnni::kKind, kCosts, advance_avx_vnni,
                                  multiply_avx2};
  return kKernel;
}

}  // namespace truenear::cpu

#endif

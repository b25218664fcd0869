// 16 rows by 6 queries with vpdpbusd. Twelve sums cover its latency of five cycles on two ports,
// and leave room for the operands in 16 registers.
#include "cpu/kernel.hpp"

#ifdef TRUENEAR_AVX_VNNI

#include <immintrin.h>

#include "cpu/tiles/dot_tile.hpp"
#include "cpu/tiles/scan.hpp"

namespace truenear::cpu {
namespace {

struct AvxVnni {
  using Integers = int32_t __attribute__((vector_size(32)));
  using Floats = float __attribute__((vector_size(32)));
  using Factor = __m256i;
  template <size_t kQueries>
  using Tile = tiles::DotTile<AvxVnni, kQueries>;

  static constexpr size_t kLanes = 8;
  static constexpr size_t kMostSums = 12;
  static constexpr size_t kMostQueries = 6;
  static constexpr bool kSeesOffset = true;

  TRUENEAR_AVX_VNNI static void load_factor(Factor& factor, const uint32_t* step) {
    factor = _mm256_set1_epi32(static_cast<int>(*step));
  }

  // Without AVX-512 in the target, this intrinsic gets its VEX encoding.
  TRUENEAR_AVX_VNNI static void add_dots(Integers& sums, const Integers& rows,
                                         const Factor& factor) {
    sums = reinterpret_cast<Integers>(_mm256_dpbusd_epi32(reinterpret_cast<__m256i>(sums),
                                                          reinterpret_cast<__m256i>(rows), factor));
    // Holds GCC to this order, without which it spills sums.
    asm volatile("" : "+x"(sums));
  }

  template <class Vector, class Value>
  TRUENEAR_AVX_VNNI static void fill(Vector& lanes, Value value) {
    lanes = value - Vector{};
  }

  TRUENEAR_AVX_VNNI static void add_product(Floats& sums, const Floats& values, float factor) {
    sums = _mm256_fmadd_ps(values, _mm256_set1_ps(factor), sums);
  }

  TRUENEAR_AVX_VNNI static uint32_t reaching(const Floats (&margins)[4], float threshold) {
    uint32_t bits = 0;
#pragma GCC unroll 4
    for (size_t vector = 0; vector < 4; ++vector) {
      const __m256 reached = _mm256_cmp_ps(margins[vector], _mm256_set1_ps(threshold), _CMP_GE_OQ);
      bits |= static_cast<uint32_t>(_mm256_movemask_ps(reached)) << (vector * kLanes);
    }
    return bits;
  }
};

[[gnu::flatten]] TRUENEAR_AVX_VNNI void scan_avx_vnni(const Strip& strip,
                                                      const CodedQueries& queries,
                                                      const Verdicts& out) {
  tiles::scan<AvxVnni>(strip, queries, out);
}

}  // namespace

const Kernel kAvxVnniKernel{"i8-16x6-avx-vnni", codes::kNoLimits, scan_avx_vnni, multiply_avx2};

}  // namespace truenear::cpu

#endif

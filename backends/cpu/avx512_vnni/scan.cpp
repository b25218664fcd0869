// 32 rows by 8 queries with vpdpbusd: 16 sums, and 10 loads for every 16 multiplications.
#include "cpu/kernel.hpp"

#ifdef TRUENEAR_AVX512_VNNI

#include <immintrin.h>

#include "cpu/tiles/scan.hpp"

namespace truenear::cpu {
namespace {

struct Avx512Vnni {
  using Integers = uint32_t __attribute__((vector_size(64)));
  using Floats = float __attribute__((vector_size(64)));
  using Factor = __m512i;
  template <size_t kQueries>
  using Tile = tiles::DotTile<Avx512Vnni, kQueries>;

  static constexpr size_t kLanes = 16;
  static constexpr size_t kMostSums = 16;
  static constexpr size_t kMostQueries = 8;
  static constexpr Lanes kKind = Lanes::k32Bit;

  TRUENEAR_AVX512_VNNI static void load_factor(Factor& factor, const uint32_t* step) {
    factor = _mm512_set1_epi32(static_cast<int>(*step));
  }

  TRUENEAR_AVX512_VNNI static void add_dots(Integers& sums, const Integers& rows,
                                            const Factor& factor) {
    sums = reinterpret_cast<Integers>(_mm512_dpbusd_epi32(reinterpret_cast<__m512i>(sums),
                                                          reinterpret_cast<__m512i>(rows), factor));
  }

  template <class Vector, class Value>
  TRUENEAR_AVX512_VNNI static void fill(Vector& lanes, Value value) {
    lanes = value - Vector{};
  }

  TRUENEAR_AVX512_VNNI static void add_product(Floats& sums, const Floats& values, float factor) {
    sums = _mm512_fmadd_ps(values, _mm512_set1_ps(factor), sums);
  }

  TRUENEAR_AVX512_VNNI static uint32_t reaching(const Floats (&margins)[2], float threshold) {
    const uint32_t low = _mm512_cmp_ps_mask(margins[0], _mm512_set1_ps(threshold), _CMP_GE_OQ);
    const uint32_t high = _mm512_cmp_ps_mask(margins[1], _mm512_set1_ps(threshold), _CMP_GE_OQ);
    return low | high << kLanes;
  }

  TRUENEAR_AVX512_VNNI static bool any_reaches(const Floats (&margins)[2], float threshold) {
    return reaching(margins, threshold) != 0;
  }
};

TRUENEAR_FLATTEN TRUENEAR_AVX512_VNNI size_t advance_avx512_vnni(const Leg& leg,
                                                                 const PairList& list) {
  return tiles::advance<Avx512Vnni>(leg, list);
}

// From AVX2's and the instructions' throughput. A Zen 5 is no faster with half or twice the test.
constexpr Costs kCosts{
    .waiting = 10, .test = 32, .rescoring = 48, .appending = 360, .reflecting = 40};

}  // namespace

template <>
const Kernel& kernel_of<core::Isa::kAvx512Vnni>() {
  static constexpr Kernel kKernel{"i8-32x8-avx512-vnni", Avx512Vnni::kKind, kCosts,
                                  advance_avx512_vnni, multiply_avx512};
  return kKernel;
}

}  // namespace truenear::cpu

#endif

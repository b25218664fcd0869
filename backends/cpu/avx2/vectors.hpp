// What the kernels with 256-bit vectors share.
#pragma once

#include <immintrin.h>

#include <cstdint>

#include "base/isa.hpp"

namespace truenear::cpu {

struct Avx2Vectors {
  using Integers = uint32_t __attribute__((vector_size(32)));
  using Floats = float __attribute__((vector_size(32)));
  using Factor = __m256i;

  static constexpr size_t kLanes = 8;

  TRUENEAR_AVX2 static void load_factor(Factor& factor, const uint32_t* step) {
    factor = _mm256_set1_epi32(static_cast<int>(*step));
  }

  template <class Vector, class Value>
  TRUENEAR_AVX2 static void fill(Vector& lanes, Value value) {
    lanes = value - Vector{};
  }

  TRUENEAR_AVX2 static void add_product(Floats& sums, const Floats& values, float factor) {
    sums = _mm256_fmadd_ps(values, _mm256_set1_ps(factor), sums);
  }

  TRUENEAR_AVX2 static bool any_reaches(const Floats (&margins)[4], float threshold) {
    const __m256 top =
        _mm256_max_ps(_mm256_max_ps(margins[0], margins[1]), _mm256_max_ps(margins[2], margins[3]));
    return _mm256_movemask_ps(_mm256_cmp_ps(top, _mm256_set1_ps(threshold), _CMP_GE_OQ)) != 0;
  }

  TRUENEAR_AVX2 static uint32_t reaching(const Floats (&margins)[4], float threshold) {
    __m256i reached[4];
#pragma GCC unroll 4
    for (size_t vector = 0; vector < 4; ++vector) {
      reached[vector] = _mm256_castps_si256(
          _mm256_cmp_ps(margins[vector], _mm256_set1_ps(threshold), _CMP_GE_OQ));
    }
    // Packing works on each half of a vector, which leaves the fours of rows out of order.
    const __m256i bytes = _mm256_packs_epi16(_mm256_packs_epi32(reached[0], reached[1]),
                                             _mm256_packs_epi32(reached[2], reached[3]));
    const __m256i order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
    return static_cast<uint32_t>(_mm256_movemask_epi8(_mm256_permutevar8x32_epi32(bytes, order)));
  }
};

}  // namespace truenear::cpu

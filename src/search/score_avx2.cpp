#include "search/score.hpp"

#ifdef TRUENEAR_AVX2

#include <immintrin.h>

#include <array>

namespace truenear::core {
namespace {

enum class Terms { kProducts, kProductsAndSquares, kSquaredDifferences };

// The 16 running sums, four to a register.
struct Sums {
  __m256d quarters[4];
};

TRUENEAR_AVX2 inline double fold(const Sums& sums) {
  const __m256d four =
      (sums.quarters[0] + sums.quarters[2]) + (sums.quarters[1] + sums.quarters[3]);
  const __m128d two = _mm256_castpd256_pd128(four) + _mm256_extractf128_pd(four, 1);
  return two[0] + two[1];
}

// A product of two floats is exact in float64, so fusing it changes nothing; a squared difference
// is not, and stays unfused.
template <Terms kTerms>
TRUENEAR_AVX2 inline void add_sixteen(const float* query, const float* row, Sums& sums,
                                      Sums& squares) {
#pragma GCC unroll 4
  for (size_t quarter = 0; quarter < 4; ++quarter) {
    const __m256d left = _mm256_cvtps_pd(_mm_loadu_ps(query + 4 * quarter));
    const __m256d right = _mm256_cvtps_pd(_mm_loadu_ps(row + 4 * quarter));
    if constexpr (kTerms == Terms::kSquaredDifferences) {
      sums.quarters[quarter] += (left - right) * (left - right);
    } else {
      sums.quarters[quarter] = _mm256_fmadd_pd(left, right, sums.quarters[quarter]);
    }
    if constexpr (kTerms == Terms::kProductsAndSquares) {
      squares.quarters[quarter] = _mm256_fmadd_pd(right, right, squares.quarters[quarter]);
    }
  }
}

template <Terms kTerms>
TRUENEAR_AVX2 DotAndSquare sum(const float* query, const float* row, size_t dim) {
  // Padding with zeros adds terms of +0, which leave every sum as it is.
  const size_t whole = dim / kRunningSums * kRunningSums;
  Sums sums{};
  Sums squares{};
  for (size_t start = 0; start < whole; start += kRunningSums) {
    add_sixteen<kTerms>(query + start, row + start, sums, squares);
  }
  if (whole != dim) {
    std::array<float, kRunningSums> tails[2] = {};
    for (size_t lane = 0; lane < kRunningSums; lane += 8) {
      const __m256i is_inside = _mm256_cmpgt_epi32(
          _mm256_set1_epi32(static_cast<int>(dim - whole) - static_cast<int>(lane)),
          _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
      _mm256_storeu_ps(&tails[0][lane], _mm256_maskload_ps(query + whole + lane, is_inside));
      _mm256_storeu_ps(&tails[1][lane], _mm256_maskload_ps(row + whole + lane, is_inside));
    }
    add_sixteen<kTerms>(tails[0].data(), tails[1].data(), sums, squares);
  }
  return {fold(sums), fold(squares)};
}

template <Terms kTerms>
double first_sum(const float* query, const float* row, size_t dim) {
  return sum<kTerms>(query, row, dim).dot;
}

}  // namespace

const SumKernels kAvx2Sums{first_sum<Terms::kProducts>, sum<Terms::kProductsAndSquares>,
                           first_sum<Terms::kSquaredDifferences>};

}  // namespace truenear::core

#endif

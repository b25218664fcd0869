#include "search/score.hpp"

#ifdef TRUENEAR_AVX2

#include <immintrin.h>

#include <array>

namespace truenear::core {
namespace {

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
template <Terms kTerms, size_t kCount>
TRUENEAR_AVX2 inline void add_sixteen(const float* const (&queries)[kCount], const float* row,
                                      size_t start, Sums (&sums)[kCount], Sums& squares) {
#pragma GCC unroll 4
  for (size_t quarter = 0; quarter < 4; ++quarter) {
    const __m256d right = _mm256_cvtps_pd(_mm_loadu_ps(row + start + 4 * quarter));
#pragma GCC unroll 2
    for (size_t index = 0; index < kCount; ++index) {
      const __m256d left = _mm256_cvtps_pd(_mm_loadu_ps(queries[index] + start + 4 * quarter));
      __m256d& sum = sums[index].quarters[quarter];
      sum = kTerms == Terms::kSquaredDifferences ? sum + (left - right) * (left - right)
                                                 : _mm256_fmadd_pd(left, right, sum);
    }
    if constexpr (kTerms == Terms::kProductsAndSquares) {
      squares.quarters[quarter] = _mm256_fmadd_pd(right, right, squares.quarters[quarter]);
    }
  }
}

// Padding with zeros adds terms of +0, which leave every sum as it is.
TRUENEAR_AVX2 inline const float* pad(const float* values, size_t count,
                                      std::array<float, kRunningSums>& padded) {
  for (size_t lane = 0; lane < kRunningSums; lane += 8) {
    const __m256i is_inside =
        _mm256_cmpgt_epi32(_mm256_set1_epi32(static_cast<int>(count) - static_cast<int>(lane)),
                           _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
    _mm256_storeu_ps(&padded[lane], _mm256_maskload_ps(values + lane, is_inside));
  }
  return padded.data();
}

template <Terms kTerms, size_t kCount>
TRUENEAR_AVX2 inline void sum_row(std::span<Pairing, kCount> some, size_t dim,
                                  const float* next_row) {
  const float* row = some[0].row;
  const float* queries[kCount];
  for (size_t index = 0; index < kCount; ++index) queries[index] = some[index].query.values;
  const size_t whole = dim / kRunningSums * kRunningSums;
  Sums sums[kCount] = {};
  Sums squares{};
  for (size_t start = 0; start < whole; start += kRunningSums) {
    __builtin_prefetch(next_row + start);
    add_sixteen<kTerms>(queries, row, start, sums, squares);
  }
  __builtin_prefetch(next_row + dim - 1);
  if (whole != dim) {
    std::array<float, kRunningSums> tails[kCount + 1];
    for (size_t index = 0; index < kCount; ++index)
      queries[index] = pad(queries[index] + whole, dim - whole, tails[index]);
    add_sixteen<kTerms>(queries, pad(row + whole, dim - whole, tails[kCount]), 0, sums, squares);
  }
  for (size_t index = 0; index < kCount; ++index) {
    some[index].value = fold(sums[index]);
    if (kTerms == Terms::kProductsAndSquares) some[index].row_square = fold(squares);
  }
}

template <Terms kTerms>
TRUENEAR_FLATTEN TRUENEAR_AVX2 void sum(std::span<Pairing> pairings, size_t dim, RowsAhead& ahead) {
  by_ones_and_twos(pairings, ahead,
                   [=](auto some, const float* next_row) { sum_row<kTerms>(some, dim, next_row); });
}

}  // namespace

const SumKernels kAvx2Sums{sum<Terms::kProducts>, sum<Terms::kProductsAndSquares>,
                           sum<Terms::kSquaredDifferences>};

}  // namespace truenear::core

#endif

#include "search/score.hpp"

#ifdef TRUENEAR_AVX512_VNNI

#include <immintrin.h>

namespace truenear::core {
namespace {

constexpr size_t kMostAtOnce = 4;

// Sixteen values, or the sixteen running sums.
struct Sixteen {
  __m512d halves[2];
};

// Values past the row's end are zeros, whose terms of +0 leave every sum as it is. The masked forms
// of the intrinsics spare GCC a false warning about the others' undefined lanes.
template <bool kIsWhole>
TRUENEAR_AVX512_VNNI inline void load(Sixteen& wide, const float* values, size_t count) {
  alignas(64) float padded[kRunningSums];
  if constexpr (!kIsWhole) {
    _mm512_store_ps(padded,
                    _mm512_maskz_loadu_ps(static_cast<__mmask16>((1U << count) - 1), values));
    values = padded;
  }
  wide.halves[0] = _mm512_maskz_cvtps_pd(0xFF, _mm256_loadu_ps(values));
  wide.halves[1] = _mm512_maskz_cvtps_pd(0xFF, _mm256_loadu_ps(values + 8));
}

// A product of two floats is exact in float64, so fusing it changes nothing; a squared difference
// is not, and stays unfused.
template <Terms kTerms>
TRUENEAR_AVX512_VNNI inline void add(Sixteen& sums, const Sixteen& left, const Sixteen& right) {
#pragma GCC unroll 2
  for (size_t half = 0; half < 2; ++half) {
    const __m512d gap = left.halves[half] - right.halves[half];
    sums.halves[half] =
        kTerms == Terms::kSquaredDifferences
            ? sums.halves[half] + gap * gap
            : _mm512_fmadd_pd(left.halves[half], right.halves[half], sums.halves[half]);
  }
}

TRUENEAR_AVX512_VNNI inline double fold(const Sixteen& sums) {
  const __m512d eight = sums.halves[0] + sums.halves[1];
  const auto four = __builtin_shufflevector(eight, eight, 0, 1, 2, 3) +
                    __builtin_shufflevector(eight, eight, 4, 5, 6, 7);
  return (four[0] + four[2]) + (four[1] + four[3]);
}

template <Terms kTerms, bool kIsWhole, size_t kCount>
TRUENEAR_AVX512_VNNI inline void add_run(const Pairing* some, size_t start, size_t count,
                                         Sixteen (&sums)[kCount], Sixteen& squares) {
  Sixteen row;
  load<kIsWhole>(row, some->row + start, count);
#pragma GCC unroll 4
  for (size_t index = 0; index < kCount; ++index) {
    Sixteen query;
    load<kIsWhole>(query, some[index].query.values + start, count);
    add<kTerms>(sums[index], query, row);
  }
  if constexpr (kTerms == Terms::kProductsAndSquares) add<kTerms>(squares, row, row);
}

// For `count` pairings of one row. Each sum waits for its last addition, so several go together.
template <Terms kTerms, size_t kCount = kMostAtOnce>
TRUENEAR_AVX512_VNNI inline void sum_row(Pairing* some, size_t count, size_t dim,
                                         const float* next_row) {
  if constexpr (kCount > 1) {
    if (count < kCount) return sum_row<kTerms, kCount - 1>(some, count, dim, next_row);
  }
  Sixteen sums[kCount] = {};
  Sixteen squares{};
  size_t start = 0;
  for (; start + kRunningSums <= dim; start += kRunningSums) {
    __builtin_prefetch(next_row + start);
    add_run<kTerms, true>(some, start, kRunningSums, sums, squares);
  }
  __builtin_prefetch(next_row + dim - 1);
  if (start != dim) add_run<kTerms, false>(some, start, dim - start, sums, squares);
#pragma GCC unroll 4
  for (size_t index = 0; index < kCount; ++index) {
    some[index].value = fold(sums[index]);
    if (kTerms == Terms::kProductsAndSquares) some[index].row_square = fold(squares);
  }
}

template <Terms kTerms>
TRUENEAR_FLATTEN TRUENEAR_AVX512_VNNI void sum(std::span<Pairing> pairings, size_t dim,
                                               RowsAhead& ahead) {
  for (size_t count = 0; !pairings.empty(); pairings = pairings.subspan(count)) {
    const float* row = pairings[0].row;
    const size_t most = std::min(kMostAtOnce, pairings.size());
    for (count = 1; count < most && pairings[count].row == row;) ++count;
    sum_row<kTerms>(pairings.data(), count, dim, ahead.take_or(row));
  }
}

}  // namespace

const SumKernels kAvx512Sums{sum<Terms::kProducts>, sum<Terms::kProductsAndSquares>,
                             sum<Terms::kSquaredDifferences>};

}  // namespace truenear::core

#endif

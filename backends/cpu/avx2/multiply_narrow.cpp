// Vector lanes follow the dimensions here, so nothing is packed and the rows are read straight
// through, once. Each tile ends with sums across the lanes.
#include "cpu/avx2/multiply_narrow.hpp"

#ifdef TRUENEAR_AVX2

#include <immintrin.h>

#include <algorithm>

namespace truenear::cpu {
namespace {

constexpr size_t kLanes = 8;

// Lane i of the result is the sum of the lanes of four[i].
TRUENEAR_AVX2 inline __m128 sum_lanes(const __m256* four) {
  const __m256 halves =
      _mm256_hadd_ps(_mm256_hadd_ps(four[0], four[1]), _mm256_hadd_ps(four[2], four[3]));
  return _mm256_castps256_ps128(halves) + _mm256_extractf128_ps(halves, 1);
}

template <bool kMasked, size_t kRows, size_t kQueries>
[[gnu::always_inline]] TRUENEAR_AVX2 inline void add_products(const float* const (&row)[kRows],
                                                              const float* const (&query)[kQueries],
                                                              size_t step, __m256i mask,
                                                              __m256* sums) {
  __m256 values[kRows];
#pragma GCC unroll 8
  for (size_t down = 0; down < kRows; ++down) {
    values[down] =
        kMasked ? _mm256_maskload_ps(row[down] + step, mask) : _mm256_loadu_ps(row[down] + step);
  }
#pragma GCC unroll 4
  for (size_t across = 0; across < kQueries; ++across) {
    __m256 factors = kMasked ? _mm256_maskload_ps(query[across] + step, mask)
                             : _mm256_loadu_ps(query[across] + step);
    asm("" : "+x"(factors));  // or GCC loads it again for each row
#pragma GCC unroll 8
    for (size_t down = 0; down < kRows; ++down) {
      __m256& sum = sums[down * kQueries + across];
      sum = _mm256_fmadd_ps(values[down], factors, sum);
    }
  }
}

// Rows and queries past the last repeat it, and are not stored. `ahead` is fetched meanwhile, at
// `pace` bytes for each dimension.
template <size_t kRows, size_t kQueries>
TRUENEAR_AVX2 inline void multiply_tile(const Product& product, size_t first_row,
                                        size_t first_query, const char* ahead, size_t pace) {
  const size_t dim = product.dim;
  const size_t row_count = std::min(kRows, product.row_count - first_row);
  const size_t query_count = std::min(kQueries, product.query_count - first_query);
  const float* row[kRows];
  const float* query[kQueries];
  __m256 sums[kRows * kQueries];
#pragma GCC unroll 12
  for (size_t pair = 0; pair < kRows * kQueries; ++pair) {
    const size_t down = pair / kQueries;
    const size_t across = pair % kQueries;
    row[down] = product.rows + (first_row + std::min(down, row_count - 1)) * dim;
    query[across] =
        product.queries + (first_query + std::min(across, query_count - 1)) * product.query_stride;
    sums[pair] = _mm256_setzero_ps();
  }
  const size_t whole = dim / kLanes * kLanes;
#pragma GCC unroll 2
  for (size_t step = 0; step < whole; step += kLanes, ahead += kLanes * pace) {
    if constexpr (kQueries == 4) __builtin_prefetch(ahead, 0, 2);
    add_products<false>(row, query, step, _mm256_setzero_si256(), sums);
  }
  if (whole != dim) {
    const __m256i tail = _mm256_cmpgt_epi32(_mm256_set1_epi32(static_cast<int>(dim - whole)),
                                            _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
    add_products<true>(row, query, whole, tail, sums);
  }
  alignas(16) float totals[kRows * kQueries];
#pragma GCC unroll 3
  for (size_t pair = 0; pair < kRows * kQueries; pair += 4) {
    _mm_store_ps(totals + pair, sum_lanes(sums + pair));
  }
  float* out = product.out + first_query * product.out_stride + first_row;
#pragma GCC unroll 12
  for (size_t pair = 0; pair < kRows * kQueries; ++pair) {
    const size_t down = pair / kQueries;
    const size_t across = pair % kQueries;
    if (down < row_count && across < query_count)
      out[across * product.out_stride + down] = totals[pair];
  }
}

template <size_t kRows, size_t kQueries>
TRUENEAR_AVX2 void multiply_tiles(const Product& product, size_t first_query) {
  // The tiles of these rows share the fetching of the next rows.
  const size_t tiles = (product.query_count - first_query + kQueries - 1) / kQueries;
  const size_t pace = kRows * sizeof(float) / tiles;
  for (size_t row = 0; row < product.row_count; row += kRows) {
    const auto* ahead = reinterpret_cast<const char*>(product.rows + (row + kRows) * product.dim);
    for (size_t tile = 0; tile < tiles; ++tile) {
      multiply_tile<kRows, kQueries>(product, row, first_query + tile * kQueries,
                                     ahead + tile * pace * product.dim, pace);
    }
  }
}

}  // namespace

void multiply_narrow(const Product& product, size_t first_query) {
  switch (product.query_count - first_query) {
    case 1:
      return multiply_tiles<8, 1>(product, first_query);
    case 2:
      return multiply_tiles<4, 2>(product, first_query);
    default:
      return multiply_tiles<3, 4>(product, first_query);
  }
}

}  // namespace truenear::cpu

#endif

// A float32 matrix product that reads the rows where they lie. Only the queries are packed, a few
// at a time and on the stack, so a call with few queries pays for no copy of the gallery and none
// allocates. Vector lanes follow queries, and each tile is transposed on its way out.
#include "cpu/avx2/multiply_narrow.hpp"

#ifdef TRUENEAR_AVX2

#include <immintrin.h>

#include <algorithm>

#include "base/sizes.hpp"

namespace truenear::cpu {
namespace {

constexpr size_t kLanes = 8;
constexpr size_t kLineFloats = 16;
constexpr size_t kMostDepth = 512;  // dimensions packed at once
constexpr size_t kTileRows = 6;
constexpr size_t kVectors = 2;  // of queries

// A slice of the dimensions, for up to 16 queries.
struct Slice {
  const float* packed;  // depth x (vectors * 8)
  size_t depth;
  size_t query_count;
  bool accumulates;
};

// Row j of the result holds lane j of the four inputs in its low half, and lane j + 4 in its high.
TRUENEAR_AVX2 inline void transpose(__m256 (&four)[4]) {
  const __m256 low01 = _mm256_unpacklo_ps(four[0], four[1]);
  const __m256 high01 = _mm256_unpackhi_ps(four[0], four[1]);
  const __m256 low23 = _mm256_unpacklo_ps(four[2], four[3]);
  const __m256 high23 = _mm256_unpackhi_ps(four[2], four[3]);
  four[0] = _mm256_shuffle_ps(low01, low23, 0x44);
  four[1] = _mm256_shuffle_ps(low01, low23, 0xEE);
  four[2] = _mm256_shuffle_ps(high01, high23, 0x44);
  four[3] = _mm256_shuffle_ps(high01, high23, 0xEE);
}

// Queries past the last repeat it; their results are never stored.
TRUENEAR_AVX2 void pack(const float* queries, size_t stride, size_t count, size_t depth,
                        size_t width, float* packed) {
  for (size_t first = 0; first < width; first += 4) {
    const float* source[4];
    for (size_t lane = 0; lane < 4; ++lane) {
      source[lane] = queries + std::min(first + lane, count - 1) * stride;
    }
    size_t step = 0;
    for (; step + kLanes <= depth; step += kLanes) {
      __m256 four[4];
#pragma GCC unroll 4
      for (size_t lane = 0; lane < 4; ++lane) four[lane] = _mm256_loadu_ps(source[lane] + step);
      transpose(four);
#pragma GCC unroll 4
      for (size_t part = 0; part < 4; ++part) {
        float* low = packed + (step + part) * width + first;
        _mm256_storeu2_m128(low + 4 * width, low, four[part]);
      }
    }
    for (; step < depth; ++step) {
      for (size_t lane = 0; lane < 4; ++lane)
        packed[step * width + first + lane] = source[lane][step];
    }
  }
}

[[gnu::always_inline]] TRUENEAR_AVX2 inline void store(float* out, __m128 values, size_t count,
                                                       bool accumulates) {
  if (count >= 4) {
    _mm_storeu_ps(out, accumulates ? values + _mm_loadu_ps(out) : values);
    return;
  }
  for (size_t lane = 0; lane < count; ++lane)
    out[lane] = values[lane] + (accumulates ? out[lane] : 0);
}

// kWhole promises that the tile has all its rows, so that their addresses share registers.
template <bool kWhole>
[[gnu::noinline]] TRUENEAR_AVX2 void multiply_tile(const float* rows, size_t dim, size_t rows_left,
                                                   const Slice& slice, float* out, size_t stride) {
  const size_t row_count = kWhole ? kTileRows : rows_left;
  const float* row[kTileRows];
  __m256 sums[kVectors][kTileRows];
#pragma GCC unroll 6
  for (size_t index = 0; index < kTileRows; ++index) {
    row[index] = rows + std::min(index, row_count - 1) * dim;
#pragma GCC unroll 2
    for (auto& of_vector : sums) of_vector[index] = _mm256_setzero_ps();
  }
  const float* packed = slice.packed;
  // The next tile's rows are fetched in the order in which they lie, which memory serves fastest.
  const float* ahead = rows + kTileRows * dim;
  size_t ahead_column = 0;
  for (size_t line = 0; line < slice.depth; line += kLineFloats) {
#pragma GCC unroll 6
    for (size_t index = 0; index < kTileRows; ++index) {
      __builtin_prefetch(ahead + ahead_column + index * kLineFloats, 0, 2);
    }
    ahead_column += kTileRows * kLineFloats;
    if (ahead_column >= slice.depth) {
      ahead += dim;
      ahead_column = slice.depth == dim ? ahead_column - dim : 0;
    }
    const size_t end = std::min(slice.depth, line + kLineFloats);
#pragma GCC unroll 4
    for (size_t step = line; step < end; ++step, packed += kVectors * kLanes) {
#pragma GCC unroll 6
      for (size_t index = 0; index < kTileRows; ++index) {
        const __m256 value = _mm256_set1_ps(row[index][step]);
#pragma GCC unroll 2
        for (size_t vector = 0; vector < kVectors; ++vector) {
          sums[vector][index] =
              _mm256_fmadd_ps(value, _mm256_load_ps(packed + vector * kLanes), sums[vector][index]);
        }
      }
    }
  }
#pragma GCC unroll 2
  for (size_t vector = 0; vector < kVectors; ++vector) {
#pragma GCC unroll 2
    for (size_t first = 0; first < kTileRows; first += 4) {
      __m256 four[4];
#pragma GCC unroll 4
      for (size_t part = 0; part < 4; ++part)
        four[part] = sums[vector][std::min(first + part, kTileRows - 1)];
      transpose(four);
#pragma GCC unroll 8
      for (size_t lane = 0; lane < kLanes; ++lane) {
        const size_t query = vector * kLanes + lane;
        if (first >= row_count || query >= slice.query_count) continue;
        store(out + query * stride + first,
              lane < 4 ? _mm256_castps256_ps128(four[lane])
                       : _mm256_extractf128_ps(four[lane % 4], 1),
              row_count - first, slice.accumulates);
      }
    }
  }
}

TRUENEAR_AVX2 void multiply_queries(const Product& product, size_t first_query, size_t count) {
  alignas(64) float packed[kMostDepth * kVectors * kLanes];
  const size_t dim = product.dim;
  const size_t depth =
      core::round_up(core::divide_up(dim, core::divide_up(dim, kMostDepth)), kLineFloats);
  float* out = product.out + first_query * product.out_stride;
  for (size_t start = 0; start < dim; start += depth) {
    const Slice slice{packed, std::min(depth, dim - start), count, start != 0};
    pack(product.queries + first_query * product.query_stride + start, product.query_stride, count,
         slice.depth, kVectors * kLanes, packed);
    for (size_t row = 0; row < product.row_count; row += kTileRows) {
      const size_t left = product.row_count - row;
      const auto tile = left >= kTileRows ? multiply_tile<true> : multiply_tile<false>;
      tile(product.rows + row * dim + start, dim, left, slice, out + row, product.out_stride);
    }
  }
}

}  // namespace

void multiply_avx2(const Product& product) {
  constexpr size_t kWidth = kVectors * kLanes;
  // Summing across lanes costs the narrow kernel too much where the vectors are short.
  const size_t most_narrow = product.dim < 96 ? 4 : kLanes;
  size_t query = 0;
  for (; query + most_narrow < product.query_count; query += kWidth) {
    multiply_queries(product, query, std::min(product.query_count - query, kWidth));
  }
  if (query < product.query_count) multiply_narrow(product, query);
}

}  // namespace truenear::cpu

#endif

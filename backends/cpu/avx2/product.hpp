// A float32 matrix product that reads the rows where they lie. Only the queries are packed, a few
// at a time and on the stack, so a call with few queries pays for no copy of the gallery and none
// allocates. Vector lanes follow queries, and each tile is transposed on its way out.
//
// A `Set` has a Vector of kLanes floats, the kTileRows that its registers hold sums for, and:
//
//   clear(sums)
//   add_product(sums, value, packed)  sums += value * the packed floats
//   take(eight, sums, part)           that run of eight lanes
//   tile<kWhole>(...)                 multiply_tile, compiled for the set
#pragma once

#include <immintrin.h>

#include <algorithm>

#include "base/sizes.hpp"
#include "cpu/kernel.hpp"

namespace truenear::cpu::product {

inline constexpr size_t kLanes = 8;  // of what is transposed
inline constexpr size_t kLineFloats = 16;
inline constexpr size_t kMostDepth = 512;  // dimensions packed at once
inline constexpr size_t kVectors = 2;      // of queries

// A slice of the dimensions, for up to two vectors of queries.
struct Slice {
  const float* packed;  // depth x the lanes of two vectors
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
TRUENEAR_AVX2 inline void pack(const float* queries, size_t stride, size_t count, size_t depth,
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
template <class Set, bool kWhole>
[[gnu::always_inline]] TRUENEAR_AVX2 inline void multiply_tile(const float* rows, size_t dim,
                                                               size_t rows_left, const Slice& slice,
                                                               float* out, size_t stride) {
  constexpr size_t kTileRows = Set::kTileRows;
  const size_t row_count = kWhole ? kTileRows : rows_left;
  const float* row[kTileRows];
  typename Set::Vector sums[kVectors][kTileRows];
#pragma GCC unroll 8
  for (size_t index = 0; index < kTileRows; ++index) {
    row[index] = rows + std::min(index, row_count - 1) * dim;
#pragma GCC unroll 2
    for (auto& of_vector : sums) Set::clear(of_vector[index]);
  }
  const float* packed = slice.packed;
  // The next tile's rows are fetched in the order in which they lie, which memory serves fastest.
  const float* ahead = rows + kTileRows * dim;
  size_t ahead_column = 0;
  for (size_t line = 0; line < slice.depth; line += kLineFloats) {
#pragma GCC unroll 8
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
    for (size_t step = line; step < end; ++step, packed += kVectors * Set::kLanes) {
#pragma GCC unroll 8
      for (size_t index = 0; index < kTileRows; ++index) {
#pragma GCC unroll 2
        for (size_t vector = 0; vector < kVectors; ++vector)
          Set::add_product(sums[vector][index], row[index][step], packed + vector * Set::kLanes);
      }
    }
  }
  constexpr size_t kParts = Set::kLanes / kLanes;
#pragma GCC unroll 4
  for (size_t eight = 0; eight < kVectors * kParts; ++eight) {
#pragma GCC unroll 2
    for (size_t first = 0; first < kTileRows; first += 4) {
      __m256 four[4];
#pragma GCC unroll 4
      for (size_t part = 0; part < 4; ++part)
        Set::take(four[part], sums[eight / kParts][std::min(first + part, kTileRows - 1)],
                  eight % kParts);
      transpose(four);
#pragma GCC unroll 8
      for (size_t lane = 0; lane < kLanes; ++lane) {
        const size_t query = eight * kLanes + lane;
        if (first >= row_count || query >= slice.query_count) continue;
        store(out + query * stride + first,
              lane < 4 ? _mm256_castps256_ps128(four[lane])
                       : _mm256_extractf128_ps(four[lane % 4], 1),
              row_count - first, slice.accumulates);
      }
    }
  }
}

template <class Set>
TRUENEAR_AVX2 void multiply_queries(const Product& product, size_t first_query, size_t count) {
  constexpr size_t kTileRows = Set::kTileRows;
  alignas(64) float packed[kMostDepth * kVectors * Set::kLanes];
  const size_t dim = product.dim;
  const size_t depth =
      core::round_up(core::divide_up(dim, core::divide_up(dim, kMostDepth)), kLineFloats);
  float* out = product.out + first_query * product.out_stride;
  for (size_t start = 0; start < dim; start += depth) {
    const Slice slice{packed, std::min(depth, dim - start), count, start != 0};
    pack(product.queries + first_query * product.query_stride + start, product.query_stride, count,
         slice.depth, kVectors * Set::kLanes, packed);
    for (size_t row = 0; row < product.row_count; row += kTileRows) {
      const size_t left = product.row_count - row;
      // NOLINTNEXTLINE(misc-redundant-expression): the check overlooks template arguments
      const auto tile = left >= kTileRows ? Set::template tile<true> : Set::template tile<false>;
      tile(product.rows + row * dim + start, dim, left, slice, out + row, product.out_stride);
    }
  }
}

}  // namespace truenear::cpu::product

#include <algorithm>
#include <cstring>

#include "cpu/kernel.hpp"

#if defined(__aarch64__)
#include <arm_neon.h>
#endif

namespace truenear::cpu {
namespace {

using Floats = float __attribute__((vector_size(16)));
constexpr size_t kLanes = 4;
constexpr size_t kRows = 4;

#if defined(__aarch64__)
// Every such CPU has 32 registers and a fused multiply-add, which the build never uses unasked.
constexpr size_t kMostQueries = 4;
Floats multiply_add(Floats sum, Floats left, Floats right) { return vfmaq_f32(sum, left, right); }
#else
constexpr size_t kMostQueries = 2;
Floats multiply_add(Floats sum, Floats left, Floats right) { return sum + left * right; }
#endif

Floats load(const float* values) {
  Floats lanes;
  std::memcpy(&lanes, values, sizeof(lanes));
  return lanes;
}

// Rows past the last repeat it, and are not stored.
template <size_t kQueries>
void multiply_tile(const Product& product, size_t first_row, size_t first_query) {
  const size_t row_count = std::min(kRows, product.row_count - first_row);
  const float* queries = product.queries + first_query * product.query_stride;
  const float* row[kRows];
  for (size_t index = 0; index < kRows; ++index) {
    row[index] = product.rows + (first_row + std::min(index, row_count - 1)) * product.dim;
  }
  Floats sums[kQueries][kRows] = {};
  size_t step = 0;
  for (; step + kLanes <= product.dim; step += kLanes) {
    for (size_t query = 0; query < kQueries; ++query) {
      const Floats factors = load(queries + query * product.query_stride + step);
      for (size_t index = 0; index < kRows; ++index) {
        sums[query][index] = multiply_add(sums[query][index], factors, load(row[index] + step));
      }
    }
  }
  // Sums that are indexed only by constants stay in registers.
  float totals[kQueries][kRows];
#pragma GCC unroll 16
  for (size_t place = 0; place < kQueries * kRows; ++place) {
    const Floats sum = sums[place / kRows][place % kRows];
    totals[place / kRows][place % kRows] = (sum[0] + sum[1]) + (sum[2] + sum[3]);
  }
  for (size_t query = 0; query < kQueries; ++query) {
    for (size_t index = 0; index < row_count; ++index) {
      float total = totals[query][index];
      for (size_t rest = step; rest < product.dim; ++rest) {
        total += queries[query * product.query_stride + rest] * row[index][rest];
      }
      product.out[(first_query + query) * product.out_stride + first_row + index] = total;
    }
  }
}

}  // namespace

void multiply_portable(const Product& product) {
  for (size_t row = 0; row < product.row_count; row += kRows) {
    size_t query = 0;
    for (; query + kMostQueries <= product.query_count; query += kMostQueries) {
      multiply_tile<kMostQueries>(product, row, query);
    }
    for (; query < product.query_count; ++query) multiply_tile<1>(product, row, query);
  }
}

}  // namespace truenear::cpu

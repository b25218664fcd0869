#pragma once

#include <truenear/plugin.h>

namespace truenear::plugin {

// out[i * out_stride + j] = query i . row j, for packed rows in the host's memory.
struct Product {
  static Product of(const tn_multiply_request& request, const float* segment_rows, size_t dim) {
    return {.rows = segment_rows + request.first_row * dim,
            .row_count = request.row_count,
            .dim = dim,
            .queries = request.queries,
            .query_count = request.query_count,
            .query_stride = request.query_stride,
            .out = request.products,
            .out_stride = request.product_stride};
  }

  const float* rows;
  size_t row_count;
  size_t dim;
  const float* queries;
  size_t query_count;
  size_t query_stride;
  float* out;
  size_t out_stride;
};

}  // namespace truenear::plugin

#pragma once

#include <truenear/plugin.h>

#include "base/elements.hpp"

namespace truenear::plugin {

// out[i * out_stride + j] = query i . row j, for packed rows in the host's memory.
struct Product {
  const float* rows;
  size_t row_count;
  size_t dim;
  const float* queries;
  size_t query_count;
  size_t query_stride;
  float* out;
  size_t out_stride;
};

// Calls multiply(product) for the request's rows: all at once if they are float32, and otherwise a
// piece at a time, each widened into the second-level cache.
template <class Multiply>
void for_each_product(const tn_multiply_request& request, const core::RowView& rows,
                      const Multiply& multiply) {
  constexpr size_t kPieceValues = size_t{1} << 16;
  const size_t step = rows.dtype() == TN_DTYPE_FLOAT32
                          ? request.row_count
                          : core::round_up(core::divide_up(kPieceValues, rows.dim()), 24);
  core::Scratch<float> room;
  for (size_t done = 0; done < request.row_count; done += step) {
    const size_t count = std::min(step, request.row_count - done);
    multiply(Product{.rows = rows.from(request.first_row + done).fetch(count, room),
                     .row_count = count,
                     .dim = rows.dim(),
                     .queries = request.queries,
                     .query_count = request.query_count,
                     .query_stride = request.query_stride,
                     .out = request.products + done,
                     .out_stride = request.product_stride});
  }
}

}  // namespace truenear::plugin

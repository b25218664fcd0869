#include "gallery/vectors.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>

#include "base/failure.hpp"
#include "base/sizes.hpp"
#include "base/thread_pool.hpp"

namespace truenear::core {
namespace {

// A huge page's worth, so that two threads seldom fault on the same one.
constexpr size_t kValuesPerTask = size_t{1} << 19;

}  // namespace

VectorInput::VectorInput(const tn_matrix& matrix, size_t dim, tn_metric metric, const char* noun)
    : matrix_(matrix), metric_(metric), noun_(noun) {
  if (matrix.dim != dim) {
    fail_input("each ", noun, " has dimension ", matrix.dim, ", but the gallery has dimension ",
               dim);
  }
  if (matrix.data == nullptr && matrix.rows != 0) {
    fail_input("the matrix has ", matrix.rows, " rows, but its data is null");
  }
}

void VectorInput::copy_one(size_t index, float* destination) const {
  const float* source = matrix_.data + static_cast<ptrdiff_t>(index) * matrix_.row_stride;
  if (matrix_.column_stride == 1) {
    std::memcpy(destination, source, matrix_.dim * sizeof(float));
    return;
  }
  for (size_t column = 0; column < matrix_.dim; ++column) {
    destination[column] = source[static_cast<ptrdiff_t>(column) * matrix_.column_stride];
  }
}

// As integers, magnitudes keep their order with infinity and NaN on top, and the loop vectorises.
bool is_valid_vector(const float* vector, size_t dim, tn_metric metric) {
  constexpr auto kLimit = std::bit_cast<int32_t>(TN_MAX_MAGNITUDE);
  int32_t any_bits = 0;
  int32_t headroom_signs = 0;
  for (size_t column = 0; column < dim; ++column) {
    const int32_t magnitude = std::bit_cast<int32_t>(vector[column]) & INT32_MAX;
    any_bits |= magnitude;
    headroom_signs |= kLimit - magnitude;
  }
  return headroom_signs >= 0 && (any_bits != 0 || metric != TN_METRIC_COSINE);
}

void VectorInput::reject(size_t index, const float* vector) const {
  for (size_t column = 0; column < matrix_.dim; ++column) {
    const float value = vector[column];
    if (std::isnan(value)) fail_input(noun_, " ", index, " has a NaN in column ", column);
    if (std::isinf(value)) fail_input(noun_, " ", index, " has an infinity in column ", column);
    if (std::abs(value) > TN_MAX_MAGNITUDE) {
      fail_input(noun_, " ", index, " has ", value, " in column ", column,
                 "; magnitudes are limited to 1e15 so that no score overflows");
    }
  }
  fail_input(noun_, " ", index, " is all zeros, and a zero vector has no cosine");
}

tn_matrix VectorInput::borrow(size_t first, size_t count, std::vector<float>& storage,
                              const ThreadLimit& threads) const {
  const auto dim = static_cast<ptrdiff_t>(matrix_.dim);
  if ((matrix_.column_stride != 1 && dim != 1) || (matrix_.row_stride < dim && count != 1)) {
    storage.resize(count * matrix_.dim);
    copy(first, count, storage.data(), threads);
    return tn_dense(storage.data(), count, matrix_.dim);
  }
  const tn_matrix part{matrix_.data + static_cast<ptrdiff_t>(first) * matrix_.row_stride, count,
                       matrix_.dim, std::max(matrix_.row_stride, dim), 1};
  for (size_t index = 0; index < count; ++index) {
    const float* vector = part.data + static_cast<ptrdiff_t>(index) * part.row_stride;
    if (!is_valid(vector)) reject(first + index, vector);
  }
  return part;
}

void VectorInput::copy(size_t first, size_t count, float* destination,
                       const ThreadLimit& threads) const {
  const size_t dim = matrix_.dim;
  const size_t per_task = divide_up(kValuesPerTask, dim);
  const size_t tasks = divide_up(count, per_task);
  std::atomic<size_t> first_bad{count};
  parallel_for(tasks, threads.at_most(tasks), [&](size_t task) {
    for (size_t row = task * per_task; row < std::min(count, (task + 1) * per_task); ++row) {
      copy_one(first + row, destination + row * dim);
      if (is_valid(destination + row * dim)) continue;
      size_t known = first_bad;
      while (row < known && !first_bad.compare_exchange_weak(known, row)) {
      }
      return;
    }
  });
  if (first_bad != count) reject(first + first_bad, destination + first_bad * dim);
}

}  // namespace truenear::core

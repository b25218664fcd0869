#include "gallery/vectors.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <exception>

#include "base/failure.hpp"
#include "base/sizes.hpp"
#include "base/thread_pool.hpp"

namespace truenear::core {
namespace {

// A huge page's worth, so that two threads seldom fault on the same one.
constexpr size_t kValuesPerTask = size_t{1} << 19;

}  // namespace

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

bool is_valid_row(const RowView& row, tn_metric metric, Scratch<float>& room) {
  if (row.dtype() != TN_DTYPE_BIT) return is_valid_vector(row.fetch(1, room), row.dim(), metric);
  const auto last = std::to_integer<unsigned>(row.stored()[row.row_bytes() - 1]);
  return last % (1U << (8 * row.row_bytes() - row.dim())) == 0;
}

RowFormat query_format(RowFormat rows) {
  if (rows.dtype != TN_DTYPE_BIT) rows.dtype = TN_DTYPE_FLOAT32;
  return rows;
}

struct VectorInput::Room {
  Scratch<std::byte> given;
  Scratch<std::byte> stored;
  Scratch<float> values;
  Scratch<float> rounded;
};

VectorInput::VectorInput(const tn_matrix& matrix, tn_dtype given, const RowFormat& format,
                         const char* noun)
    : matrix_(matrix), given_(given), format_(format), noun_(noun) {
  if (!is_dtype(given)) fail_input("there is no dtype number ", given);
  if (matrix.dim != format.dim) {
    fail_input("each ", noun, " has dimension ", matrix.dim, ", but the gallery has dimension ",
               format.dim);
  }
  if (matrix.data == nullptr && matrix.rows != 0) {
    fail_input("the matrix has ", matrix.rows, " rows, but its data is null");
  }
}

void VectorInput::copy_as_given(size_t index, std::byte* destination) const {
  const size_t bytes = row_bytes(given_, matrix_.dim);
  const auto element = static_cast<ptrdiff_t>(row_bytes(given_, 1));
  const std::byte* source = reinterpret_cast<const std::byte*>(matrix_.data) +
                            static_cast<ptrdiff_t>(index) * matrix_.row_stride * element;
  const auto gather = [&](auto size) {
    for (size_t column = 0; column < bytes / size; ++column) {
      std::memcpy(destination + column * size,
                  source + static_cast<ptrdiff_t>(column) * matrix_.column_stride * element, size);
    }
  };
  if (matrix_.column_stride == 1) {
    std::memcpy(destination, source, bytes);
  } else if (given_ == TN_DTYPE_FLOAT32) {
    gather(std::integral_constant<size_t, sizeof(float)>{});
  } else {
    gather(static_cast<size_t>(element));
  }
}

void VectorInput::store_one(size_t index, std::byte* row, Room& room) const {
  const bool is_kept = given_ == format_.dtype;
  if (!is_kept) room.given.resize(row_bytes(given_, format_.dim));
  std::byte* copy = is_kept ? row : room.given.data();
  copy_as_given(index, copy);
  const RowView given(copy, format_.dim, given_);
  if (!is_valid_row(given, format_.metric, room.values)) {
    if (given_ == TN_DTYPE_BIT) {
      fail_input(noun_, " ", index, " has bits set past the last of its ", format_.dim,
                 "; pack the bits highest first, as numpy.packbits does");
    }
    reject(index, given.fetch(1, room.values));
  }
  if (!is_kept) narrow_one(index, given.fetch(1, room.values), row, room);
}

void VectorInput::narrow_one(size_t index, const float* values, std::byte* row, Room& room) const {
  static const Isa kIsa = best_isa();
  const size_t dim = format_.dim;
  const ElementType& type = element_type(format_.dtype);
  narrow(kIsa, format_.dtype, values, dim, row);
  const float* held = format_.view(row).fetch(1, room.rounded);
  const bool rounds = type.bits > 8;
  if (is_valid_vector(held, dim, format_.metric) &&
      (rounds || std::equal(held, held + dim, values)))
    return;
  for (size_t column = 0; column < dim; ++column) {
    if (rounds ? std::abs(held[column]) <= TN_MAX_MAGNITUDE : held[column] == values[column])
      continue;
    fail_input(noun_, " ", index, " has ", values[column], " in column ", column, ", but ",
               type.name, " holds only ", type.values);
  }
  fail_input(noun_, " ", index, " is all zeros as ", type.name,
             ", and a zero vector has no cosine");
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
  if (given_ != TN_DTYPE_FLOAT32 || format_.dtype != TN_DTYPE_FLOAT32 ||
      (matrix_.column_stride != 1 && dim != 1) || (matrix_.row_stride < dim && count != 1)) {
    storage.resize(count * matrix_.dim);
    copy(first, count, storage.data(), threads);
    return tn_dense(storage.data(), count, matrix_.dim);
  }
  const tn_matrix part{matrix_.data + static_cast<ptrdiff_t>(first) * matrix_.row_stride, count,
                       matrix_.dim, std::max(matrix_.row_stride, dim), 1};
  for (size_t index = 0; index < count; ++index) {
    const float* vector = part.data + static_cast<ptrdiff_t>(index) * part.row_stride;
    if (!is_valid_vector(vector, matrix_.dim, format_.metric)) reject(first + index, vector);
  }
  return part;
}

// Whatever the threads, the failure that comes out is that of the first bad vector.
template <class Take>
void VectorInput::for_each(size_t first, size_t count, const ThreadLimit& threads,
                           const Take& take) const {
  const size_t per_task = divide_up(kValuesPerTask, matrix_.dim);
  Scratch<std::exception_ptr> failures(divide_up(count, per_task));
  parallel_for(failures.size(), threads.at_most(failures.size()), [&](size_t task) {
    Room room;
    try {
      for (size_t row = task * per_task; row < std::min(count, (task + 1) * per_task); ++row)
        take(first + row, row, room);
    } catch (const Failure&) {
      failures[task] = std::current_exception();
    }
  });
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

void VectorInput::store(size_t first, size_t count, std::byte* rows,
                        const ThreadLimit& threads) const {
  for_each(first, count, threads,
           [&, bytes = format_.row_bytes()](size_t index, size_t place, Room& room) {
             store_one(index, rows + place * bytes, room);
           });
}

void VectorInput::copy(size_t first, size_t count, float* values,
                       const ThreadLimit& threads) const {
  if (format_.dtype == TN_DTYPE_FLOAT32)
    return store(first, count, reinterpret_cast<std::byte*>(values), threads);
  for_each(first, count, threads, [&](size_t index, size_t place, Room& room) {
    room.stored.resize(format_.row_bytes());
    store_one(index, room.stored.data(), room);
    format_.view(room.stored.data()).copy(1, values + place * format_.dim);
  });
}

}  // namespace truenear::core

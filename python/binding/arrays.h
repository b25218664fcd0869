// Arrays in and out, without copies.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <truenear/truenear.h>

#include <array>
#include <cstddef>
#include <cstdint>

#include "base/elements.hpp"

namespace truenear::python {

// Of a gallery's rows.
struct RowType {
  tn_dtype dtype = TN_DTYPE_FLOAT32;
  size_t dim = 0;

  [[nodiscard]] size_t bytes() const { return core::row_bytes(dtype, dim); }
};

// Borrows an aligned, native array of one or two dimensions, as _vectors.py makes them. It holds
// float32, or else values of the gallery's own type.
// The buffer protocol is used directly because it costs a fraction of a DLPack exchange.
class BorrowedMatrix {
 public:
  // `access` is 0, or PyBUF_WRITABLE to allow writable_data().
  explicit BorrowedMatrix(nanobind::handle array, int access = 0)
      : BorrowedMatrix(array, {}, access) {}
  BorrowedMatrix(nanobind::handle array, const RowType& own, int access = 0);
  BorrowedMatrix(const BorrowedMatrix&) = delete;
  BorrowedMatrix(BorrowedMatrix&&) = delete;
  BorrowedMatrix& operator=(const BorrowedMatrix&) = delete;
  BorrowedMatrix& operator=(BorrowedMatrix&&) = delete;
  ~BorrowedMatrix() { PyBuffer_Release(&buffer_); }

  [[nodiscard]] const tn_matrix* get() const { return &matrix_; }
  [[nodiscard]] tn_dtype dtype() const { return dtype_; }
  [[nodiscard]] float* writable_data() const { return static_cast<float*>(buffer_.buf); }
  [[nodiscard]] bool is_single_vector() const { return buffer_.ndim == 1; }

 private:
  Py_buffer buffer_{};
  tn_matrix matrix_{};
  tn_dtype dtype_ = TN_DTYPE_FLOAT32;
};

struct Shape {
  static Shape flat(size_t count) { return {1, {count, 0}}; }
  static Shape table(size_t rows, size_t columns) { return {2, {rows, columns}}; }

  size_t ndim;
  std::array<size_t, 2> extents;
};

// A NumPy array over memory that `owner` keeps alive. It is writable, as callers expect of a
// result: the memory is theirs, and the library only ever frees it.
template <typename Value>
nanobind::object view_of(const Value* values, const Shape& shape, nanobind::handle owner) {
  // An empty result may have no storage, but an array needs an address.
  static Value placeholder{};
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast)
  Value* data = values != nullptr ? const_cast<Value*>(values) : &placeholder;
  return nanobind::ndarray<nanobind::numpy, Value>(data, shape.ndim, shape.extents.data(), owner)
      .cast(nanobind::rv_policy::reference);
}

// A bool view of bytes that are each 0 or 1.
inline nanobind::object flags_of(const uint8_t* flags, const Shape& shape, nanobind::handle owner) {
  return view_of(flags, shape, owner).attr("view")("bool");
}

}  // namespace truenear::python

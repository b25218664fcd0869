#include "arrays.h"

namespace nb = nanobind;

namespace truenear::python {

BorrowedMatrix::BorrowedMatrix(nb::handle array, const RowType& own, int access) {
  if (PyObject_GetBuffer(array.ptr(), &buffer_, PyBUF_STRIDES | access) != 0) {
    throw nb::python_error();
  }
  if (buffer_.itemsize != sizeof(float)) dtype_ = own.dtype;
  const auto size = static_cast<Py_ssize_t>(core::row_bytes(dtype_, 1));
  const int last = buffer_.ndim - 1;
  const bool are_bits = dtype_ == TN_DTYPE_BIT;
  if (buffer_.itemsize != size || last < 0 || last > 1 ||
      (are_bits && static_cast<size_t>(buffer_.shape[last]) != own.bytes())) {
    PyBuffer_Release(&buffer_);
    throw nb::type_error("expected float32 or the gallery's own type, in one or two dimensions");
  }
  matrix_ = {.data = static_cast<const float*>(buffer_.buf),
             .rows = is_single_vector() ? 1 : static_cast<size_t>(buffer_.shape[0]),
             .dim = are_bits ? own.dim : static_cast<size_t>(buffer_.shape[last]),
             .row_stride = is_single_vector() ? 0 : buffer_.strides[0] / size,
             .column_stride = buffer_.strides[last] / size};
}

}  // namespace truenear::python

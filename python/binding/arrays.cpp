#include "arrays.h"

namespace nb = nanobind;

namespace truenear::python {

BorrowedMatrix::BorrowedMatrix(nb::handle array, int access) {
  constexpr Py_ssize_t kFloatSize = sizeof(float);
  if (PyObject_GetBuffer(array.ptr(), &buffer_, PyBUF_STRIDES | access) != 0) {
    throw nb::python_error();
  }
  if (buffer_.itemsize != kFloatSize || buffer_.ndim < 1 || buffer_.ndim > 2) {
    PyBuffer_Release(&buffer_);
    throw nb::type_error("expected a float32 array of one or two dimensions");
  }
  const int last = buffer_.ndim - 1;
  matrix_ = {.data = static_cast<const float*>(buffer_.buf),
             .rows = is_single_vector() ? 1 : static_cast<size_t>(buffer_.shape[0]),
             .dim = static_cast<size_t>(buffer_.shape[last]),
             .row_stride = is_single_vector() ? 0 : buffer_.strides[0] / kFloatSize,
             .column_stride = buffer_.strides[last] / kFloatSize};
}

}  // namespace truenear::python

#ifndef TRUENEAR_CPP_MATRIX_VIEW_HPP
#define TRUENEAR_CPP_MATRIX_VIEW_HPP

#include <cstddef>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "call.hpp"
#include "dtype.hpp"
#include "error.hpp"

TRUENEAR_NAMESPACE_BEGIN

// The vectors that a call reads. Like std::span, it refers to the caller's memory without copying.
// A temporary std::vector or a braced list would be gone too soon, so those it keeps itself.
class MatrixView {
 public:
  // Rows that lie one after another.
  MatrixView(const float* data, std::size_t rows, std::size_t dim)
      : matrix_(tn_dense(data, rows, dim)) {}
  // The same for values of any type. For bits, `dim` counts bits.
  MatrixView(DType dtype, const void* data, std::size_t rows, std::size_t dim)
      : matrix_(tn_dense_of(static_cast<tn_dtype>(dtype), data, rows, dim)), dtype_(dtype) {}
  MatrixView(std::span<const float> values, std::size_t dim)
      : MatrixView(values.data(), count_rows(values.size(), dim), dim) {}
  MatrixView(std::vector<float>&& values, std::size_t dim) { keep(std::move(values), dim); }

  // One row, from any contiguous range of floats.
  template <typename Row>
  requires std::is_convertible_v<const Row&, std::span<const float>> MatrixView(const Row& row)
      : MatrixView(std::data(row), 1, std::size(row)) {}
  MatrixView(std::vector<float>&& row) {
    const std::size_t dim = row.size();
    keep(std::move(row), dim);
  }

  // Rows written out: {{1, 2}, {3, 4}}.
  MatrixView(std::initializer_list<std::initializer_list<float>> rows) {
    const std::size_t dim = rows.size() == 0 ? 0 : rows.begin()->size();
    std::vector<float> values;
    for (const auto& row : rows) {
      if (row.size() != dim) {
        throw InputError("one row has " + std::to_string(dim) + " values and another has " +
                         std::to_string(row.size()));
      }
      values.insert(values.end(), row);
    }
    keep(std::move(values), dim);
  }

  // Value j of row i is data[i * row_stride + j * column_stride]. Strides may be zero or negative.
  static MatrixView strided(const float* data, std::size_t rows, std::size_t dim,
                            std::ptrdiff_t row_stride, std::ptrdiff_t column_stride = 1) {
    MatrixView view(data, rows, dim);
    view.matrix_.row_stride = row_stride;
    view.matrix_.column_stride = column_stride;
    return view;
  }

  [[nodiscard]] std::size_t rows() const { return matrix_.rows; }
  [[nodiscard]] std::size_t dim() const { return matrix_.dim; }
  [[nodiscard]] DType dtype() const { return dtype_; }
  // For the C ABI; valid as long as this object.
  [[nodiscard]] const tn_matrix* native() const { return &matrix_; }

 private:
  static std::size_t count_rows(std::size_t values, std::size_t dim) {
    if (dim == 0 || values % dim != 0) {
      throw InputError(std::to_string(values) + " values do not make whole rows of dimension " +
                       std::to_string(dim));
    }
    return values / dim;
  }

  void keep(std::vector<float>&& values, std::size_t dim) {
    kept_ = std::make_shared<const std::vector<float>>(std::move(values));
    matrix_ = tn_dense(kept_->data(), count_rows(kept_->size(), dim), dim);
  }

  tn_matrix matrix_{};
  DType dtype_ = DType::float32;
  std::shared_ptr<const std::vector<float>> kept_;
};

TRUENEAR_NAMESPACE_END

#endif

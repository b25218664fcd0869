#ifndef TRUENEAR_CPP_ROWS_HPP
#define TRUENEAR_CPP_ROWS_HPP

#include <cstddef>
#include <memory>

#include "call.hpp"
#include "dtype.hpp"
#include "error.hpp"
#include "keys.hpp"
#include "shared_span.hpp"
#include "value.hpp"

TRUENEAR_NAMESPACE_BEGIN

// Rows copied out of a gallery, with the values that it holds.
class Rows {
 public:
  // Takes ownership.
  explicit Rows(tn_rows* rows) : rows_(rows, TRUENEAR_CALL(tn_rows_free)) {}

  [[nodiscard]] std::size_t size() const { return rows_->count; }
  [[nodiscard]] std::size_t dim() const { return rows_->dim; }
  // One vector. Throws InputError if the row is out of range.
  SharedSpan<float> operator[](std::size_t row) const {
    detail::check_index(row, size());
    return {rows_, floats() + row * dim(), dim()};
  }

  // size() x dim() values, row after row.
  [[nodiscard]] SharedSpan<float> vectors() const { return {rows_, floats(), size() * dim()}; }
  // From Gallery::get_stored: the rows in the gallery's dtype, one after another. Otherwise empty.
  [[nodiscard]] SharedSpan<std::byte> elements() const {
    const auto* bytes = static_cast<const std::byte*>(rows_->elements);
    return {
        rows_, bytes,
        bytes != nullptr ? size() * detail::row_bytes(static_cast<DType>(rows_->dtype), dim()) : 0};
  }
  [[nodiscard]] Keys ids() const { return {rows_, rows_->ids}; }
  [[nodiscard]] Keys labels() const { return {rows_, rows_->labels}; }

 private:
  friend class Gallery;

  [[nodiscard]] Value metadata() const { return {rows_, *rows_->metadata}; }
  [[nodiscard]] const float* floats() const {
    if (rows_->vectors == nullptr && size() != 0)
      throw InputError("these rows were copied as they are stored; use elements()");
    return rows_->vectors;
  }

  std::shared_ptr<const tn_rows> rows_;
};

TRUENEAR_NAMESPACE_END

#endif

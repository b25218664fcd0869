#ifndef TRUENEAR_CPP_SCORE_MATRIX_HPP
#define TRUENEAR_CPP_SCORE_MATRIX_HPP

#include <cstddef>
#include <memory>
#include <utility>

#include "error.hpp"
#include "shared_span.hpp"

TRUENEAR_NAMESPACE_BEGIN

// The score of every query against every row. It is immutable, and its copies and parts share one
// block of memory, which lives until the last of them is gone.
class ScoreMatrix {
 public:
  ScoreMatrix(std::shared_ptr<const float[]> values, std::size_t queries, std::size_t columns)
      : values_(std::move(values)), queries_(queries), columns_(columns) {}

  // The number of queries.
  [[nodiscard]] std::size_t size() const { return queries_; }
  // The number of rows that the gallery had.
  [[nodiscard]] std::size_t columns() const { return columns_; }
  // One query's scores, in the gallery's order. Throws InputError if the query is out of range.
  SharedSpan<float> operator[](std::size_t query) const {
    detail::check_index(query, queries_);
    return {values_, values_.get() + query * columns_, columns_};
  }
  // size() x columns() values, query after query.
  [[nodiscard]] SharedSpan<float> values() const {
    return {values_, values_.get(), queries_ * columns_};
  }

 private:
  std::shared_ptr<const float[]> values_;
  std::size_t queries_;
  std::size_t columns_;
};

TRUENEAR_NAMESPACE_END

#endif

#pragma once

#include <span>

#include "base/cores.hpp"
#include "gallery/segment.hpp"

namespace truenear::core {

// Turns float32 dot products into scores. Where float32 would lose the score's digits (a distance
// far smaller than the vectors, or vectors so small that products underflow), the pair gets the
// defined score instead.
class DenseFinish {
 public:
  DenseFinish(tn_metric metric, size_t dim) : metric_(metric), dim_(dim) {}

  // One value for each of the segment's rows, worked out on first use.
  [[nodiscard]] const float* row_terms(const Segment& segment, const ThreadLimit& threads) const;

  // `values` holds the query's products with the rows from first_row on. Returns how many pairs got
  // the defined score.
  size_t apply(const float* query, const Segment& segment, const float* row_terms, size_t first_row,
               std::span<float> values) const;

 private:
  [[nodiscard]] float term_of(const float* vector) const;

  tn_metric metric_;
  size_t dim_;
};

}  // namespace truenear::core

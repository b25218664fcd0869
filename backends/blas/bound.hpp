// Bounds a merit from a float32 dot product that was summed in an unknown order, rounding mode and
// treatment of denormals. docs/exactness.md has the proof.
#pragma once

#include <truenear/truenear.h>

#include <cmath>
#include <cstddef>

#include "base/metric.hpp"

namespace truenear::blas {

// With w = product * query.factor * row.factor, the bound is
// w + query.spread * row.spread + query.offset + row.offset.
struct Terms {
  double factor;
  double spread;
  double offset;
};

class Bound {
 public:
  Bound(size_t dim, tn_metric metric)
      : dim_(dim), metric_(metric), rounding_(static_cast<double>(dim + 4) * kUnitError) {}

  [[nodiscard]] Terms row_terms(const float* row) const {
    double sums[4] = {};
    for (size_t column = 0; column < dim_; ++column) {
      sums[column % 4] += static_cast<double>(row[column]) * row[column];
    }
    const double square = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    const double padded_norm = std::sqrt(square) + kUnderflowPadding;
    if (metric_ == TN_METRIC_DOT) return {1, padded_norm, 0};
    if (metric_ != TN_METRIC_COSINE) return {1, padded_norm, -square * (1 - kDoubleSlack)};
    return {1 / std::sqrt(square), padded_norm / std::sqrt(square), 0};
  }

  [[nodiscard]] Terms query_terms(const float* query) const {
    const Terms terms = row_terms(query);
    const double gain = core::is_distance(metric_) ? 2 : 1;
    return {gain * terms.factor, gain * rounding_ * terms.spread, terms.offset};
  }

  static double of(float product, const Terms& query, const Terms& row) {
    return product * query.factor * row.factor + query.spread * row.spread + query.offset +
           row.offset;
  }

 private:
  static constexpr double kUnitError = 1.02 * 0x1p-23;
  static constexpr double kUnderflowPadding = 0x1p-50;
  static constexpr double kDoubleSlack = 0x1p-33;

  size_t dim_;
  tn_metric metric_;
  double rounding_;
};

}  // namespace truenear::blas

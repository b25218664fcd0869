// Splits a merit into shares that the query and the row hold alone, and one product that is left to
// the codes:
//
//   merit = base + weight * bias + factor * (p . y),    y = row - centre
//
// For distances p = query - centre, and for products p = query - weight * axis.
#pragma once

#include <algorithm>
#include <cmath>

#include "base/metric.hpp"
#include "codes/frame.hpp"
#include "codes/lanes.hpp"
#include "codes/terms.hpp"

namespace truenear::codes {

// Room for rounding; docs/exactness.md adds up what each one has to cover.
inline constexpr double kFloatSlack = 0x1p-17;
inline constexpr double kDoubleSlack = 0x1p-33;
inline constexpr double kUnderflowSlack = 0x1p-140;

TRUENEAR_INLINE double dot(const double* left, const double* right, size_t padded_dim) {
  Doubles sums[4] = {};
  const auto add = [&](Doubles& sum, size_t start) TRUENEAR_INLINED {
    Doubles one;
    Doubles other;
    load(one, left + start);
    load(other, right + start);
    sum += one * other;
  };
  size_t start = 0;
  for (; start + 4 * kStepDims <= padded_dim; start += 4 * kStepDims) {
#pragma GCC unroll 4
    for (size_t part = 0; part < 4; ++part) add(sums[part], start + part * kStepDims);
  }
  for (; start < padded_dim; start += kStepDims) add(sums[0], start);
  return total((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

struct CentredQuery {
  double norm;    // of p
  double factor;  // 1 for products, and 2 for distances
  float weight;
  double base;
  double slack;  // for the float32 rounding of a bound, for each unit of a row's length

  // `coded_norm` is the length of what was coded, and `lost` that of the coding's error.
  [[nodiscard]] QueryTerms terms(float scale, double coded_norm, double lost) const {
    return {.scale = scale,
            .norm = to_normal_float(factor * coded_norm),
            .error = to_normal_float(factor * (lost + kFloatSlack * lost) + slack),
            .weight = weight,
            .base = base};
  }
};

// Both calls write as many values as the frame's vectors have.
struct Centring {
  size_t dim;
  tn_metric metric;
  const Frame& frame;

  // Writes y, and returns the row's bias.
  TRUENEAR_INLINE float row(const float* vector, double* values) const {
    subtract(values, widen(vector, values), 1, frame.centre.data());
    if (core::is_distance(metric)) {
      return static_cast<float>(dot(values, values, padded_dim()) * (1 - kFloatSlack));
    }
    return static_cast<float>(dot(values, frame.axis.data(), padded_dim()));
  }

  // Writes p.
  TRUENEAR_INLINE CentredQuery query(const float* vector, double* values) const {
    const double factor = widen(vector, values);
    if (core::is_distance(metric)) {
      subtract(values, factor, 1, frame.centre.data());
      const double square = dot(values, values, padded_dim());
      return {.norm = std::sqrt(square),
              .factor = 2,
              .weight = -1,
              .base = kUnderflowSlack - square * (1 - kDoubleSlack),
              .slack = 2 * kFloatSlack * std::sqrt(square)};
    }
    const double along = factor * dot(values, frame.axis.data(), padded_dim());
    const auto weight = static_cast<float>(along);
    subtract(values, factor, weight, frame.axis.data());
    const double norm = std::sqrt(dot(values, values, padded_dim()));
    const double whole_norm = norm + std::abs(weight);
    return {.norm = norm,
            .factor = 1,
            .weight = weight,
            .base = (along + kDoubleSlack * whole_norm) * frame.centre_norm + kUnderflowSlack,
            .slack = kFloatSlack * whole_norm};
  }

 private:
  [[nodiscard]] size_t padded_dim() const { return frame.centre.size(); }

  // Copies the vector, and returns the factor that makes it the one that is compared.
  TRUENEAR_INLINE double widen(const float* vector, double* values) const {
    std::fill_n(values + padded_dim() - kStepDims, kStepDims, 0.0);
    for (size_t column = 0; column < dim; ++column) values[column] = vector[column];
    if (metric != TN_METRIC_COSINE) return 1;
    return 1 / std::sqrt(dot(values, values, padded_dim()));
  }

  // Replaces the values by factor * values - amount * origin.
  TRUENEAR_INLINE void subtract(double* values, double factor, double amount,
                                const double* origin) const {
    const size_t count = padded_dim();
    for (size_t start = 0; start < count; start += kStepDims) {
      Doubles value;
      Doubles shift;
      load(value, values + start);
      load(shift, origin + start);
      store(values + start, value * factor - shift * amount);
    }
  }
};

}  // namespace truenear::codes

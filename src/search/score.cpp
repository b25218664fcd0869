#include "search/score.hpp"

#include <array>
#include <cmath>
#include <limits>

namespace truenear::core {
namespace {

// Term j joins running sum j % 16; the sums are then folded in halves.
template <class Term>
double defined_sum(const float* query, const float* row, size_t dim, const Term& term) {
  std::array<double, kRunningSums> sums{};
  size_t start = 0;
  for (; start + kRunningSums <= dim; start += kRunningSums) {
    for (size_t lane = 0; lane < kRunningSums; ++lane) {
      sums[lane] += term(query[start + lane], row[start + lane]);
    }
  }
  for (size_t lane = 0; start + lane < dim; ++lane) {
    sums[lane] += term(query[start + lane], row[start + lane]);
  }
  for (size_t half = kRunningSums / 2; half != 0; half /= 2) {
    for (size_t lane = 0; lane < half; ++lane) sums[lane] += sums[lane + half];
  }
  return sums[0];
}

double dot(const float* query, const float* row, size_t dim) {
  return defined_sum(query, row, dim, [](double left, double right) { return left * right; });
}

DotAndSquare dot_and_square(const float* query, const float* row, size_t dim) {
  return {dot(query, row, dim), dot(row, row, dim)};
}

// The square is rounded before it is added: the build turns off contraction to a fused
// multiply-add.
double squared_distance(const float* query, const float* row, size_t dim) {
  return defined_sum(query, row, dim,
                     [](double left, double right) { return (left - right) * (left - right); });
}

const SumKernels* sums_for([[maybe_unused]] Isa isa) {
#ifdef TRUENEAR_AVX2
  if (includes_avx2(isa)) return &kAvx2Sums;
#endif
  return &kScalarSums;
}

}  // namespace

const SumKernels kScalarSums{dot, dot_and_square, squared_distance};

double defined_merit(tn_metric metric, const float* query, const float* row, size_t dim) {
  if (is_distance(metric)) return -squared_distance(query, row, dim);
  const double product = dot(query, row, dim);
  if (metric == TN_METRIC_DOT) return product;
  return product / std::sqrt(dot(query, query, dim) * dot(row, row, dim));
}

Scorer::Scorer(tn_metric metric, size_t dim, Isa isa)
    : metric_(metric), dim_(dim), sums_(sums_for(isa)) {}

double Scorer::merit(const Query& query, const float* row) const {
  const float* values = query.values;
  if (is_distance(metric_)) return -sums_->squared_distance(values, row, dim_);
  if (metric_ == TN_METRIC_DOT) return sums_->dot(values, row, dim_);
  const DotAndSquare sums = sums_->dot_and_square(values, row, dim_);
  return sums.dot / std::sqrt(query.square * sums.square);
}

// Rounding is monotonic, so a merit under the next lower float cannot round up to the grade.
double Scorer::cutoff_for(float grade) const {
  const double lower = std::nextafter(grade, -std::numeric_limits<float>::infinity());
  return metric_ == TN_METRIC_L2 ? lower * std::abs(lower) : lower;
}

}  // namespace truenear::core

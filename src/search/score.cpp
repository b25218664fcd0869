#include "search/score.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "base/sizes.hpp"

namespace truenear::core {
namespace {

// Term j joins running sum j % 16; the sums are then folded in halves.
template <class Value, class Term>
double defined_sum(const Value* query, const float* row, size_t dim, const Term& term) {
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

void widen(const float* values, size_t dim, double* wide) { std::copy_n(values, dim, wide); }

template <class Value>
double dot(const Value* query, const float* row, size_t dim) {
  return defined_sum(query, row, dim, [](double left, double right) { return left * right; });
}

DotAndSquare dot_and_square(const double* query, const float* row, size_t dim) {
  return {dot(query, row, dim), dot(row, row, dim)};
}

// The square is rounded before it is added: the build turns off contraction to a fused
// multiply-add.
template <class Value>
double squared_distance(const Value* query, const float* row, size_t dim) {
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

const SumKernels kScalarSums{widen, dot<double>, dot_and_square, squared_distance<double>};

double defined_merit(tn_metric metric, const float* query, const float* row, size_t dim) {
  if (is_distance(metric)) return -squared_distance(query, row, dim);
  const double product = dot(query, row, dim);
  if (metric == TN_METRIC_DOT) return product;
  return product / std::sqrt(dot(query, query, dim) * dot(row, row, dim));
}

Scorer::Scorer(tn_metric metric, size_t dim, Isa isa)
    : metric_(metric), dim_(dim), sums_(sums_for(isa)) {}

void Scorer::load(const float* values, WideQuery& query) const {
  query.runs.resize(divide_up(dim_, kRunningSums));
  sums_->widen(values, dim_, reinterpret_cast<double*>(query.runs.data()));
  if (metric_ == TN_METRIC_COSINE) query.square = sums_->dot(query.values(), values, dim_);
}

double Scorer::merit(const WideQuery& query, const float* row) const {
  const double* values = query.values();
  if (is_distance(metric_)) return -sums_->squared_distance(values, row, dim_);
  if (metric_ == TN_METRIC_DOT) return sums_->dot(values, row, dim_);
  const DotAndSquare sums = sums_->dot_and_square(values, row, dim_);
  return sums.dot / std::sqrt(query.square * sums.square);
}

float Scorer::grade_of_merit(double merit) const {
  const double value = metric_ == TN_METRIC_L2 ? -std::sqrt(-merit) : merit;
  return static_cast<float>(value) + 0.0F;  // turns -0 into +0
}

// Rounding is monotonic, so a merit under the next lower float cannot round up to the grade.
double Scorer::cutoff_for(float grade) const {
  const double lower = std::nextafter(grade, -std::numeric_limits<float>::infinity());
  return metric_ == TN_METRIC_L2 ? lower * std::abs(lower) : lower;
}

}  // namespace truenear::core

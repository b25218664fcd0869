#include "search/score.hpp"

#include <algorithm>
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
  if (isa == Isa::kAvx2) return &kAvx2Sums;
#endif
  return &kScalarSums;
}

}  // namespace

const SumKernels kScalarSums{dot, dot_and_square, squared_distance};

Scorer::Scorer(tn_metric metric, size_t dim, Isa isa)
    : metric_(metric), dim_(dim), sums_(sums_for(isa)) {}

double Scorer::query_square(const float* query) const {
  return metric_ == TN_METRIC_COSINE ? sums_->dot(query, query, dim_) : 0.0;
}

double Scorer::merit(const float* query, double query_square, const float* row) const {
  if (is_distance(metric_)) return -sums_->squared_distance(query, row, dim_);
  if (metric_ == TN_METRIC_DOT) return sums_->dot(query, row, dim_);
  const DotAndSquare sums = sums_->dot_and_square(query, row, dim_);
  return sums.dot / std::sqrt(query_square * sums.square);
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

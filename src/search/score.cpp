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

// The square is rounded before it is added: the build turns off contraction to a fused
// multiply-add.
double squared_distance(const float* query, const float* row, size_t dim) {
  return defined_sum(query, row, dim,
                     [](double left, double right) { return (left - right) * (left - right); });
}

template <auto kSum, bool kWithSquare = false>
void sum_each(std::span<Pairing> pairings, size_t dim, RowsAhead& ahead) {
  for (Pairing& one : pairings) {
    prefetch_row(ahead.take_or(one.row), dim);
    one.value = kSum(one.query.values, one.row, dim);
    if (kWithSquare) one.row_square = dot(one.row, one.row, dim);
  }
}

const SumKernels* sums_for([[maybe_unused]] Isa isa) {
#ifdef TRUENEAR_AVX512_VNNI
  if (isa == Isa::kAvx512Vnni) return &kAvx512Sums;
#endif
#ifdef TRUENEAR_AVX2
  if (includes_avx2(isa)) return &kAvx2Sums;
#endif
  return &kScalarSums;
}

}  // namespace

const SumKernels kScalarSums{sum_each<dot>, sum_each<dot, true>, sum_each<squared_distance>};

double defined_merit(tn_metric metric, const float* query, const float* row, size_t dim) {
  if (metric == TN_METRIC_JACCARD)
    return -jaccard_distance(dot(query, row, dim), dot(query, query, dim) + dot(row, row, dim));
  if (is_distance(metric)) return -squared_distance(query, row, dim);
  const double product = dot(query, row, dim);
  if (metric == TN_METRIC_DOT) return product;
  return product / std::sqrt(dot(query, query, dim) * dot(row, row, dim));
}

Scorer::Scorer(tn_metric metric, size_t dim, Isa isa)
    : metric_(metric), dim_(dim), sums_(sums_for(isa)) {}

double Scorer::square(const float* values) const {
  Pairing itself{.query = {.values = values}, .row = values};
  RowsAhead none;
  sums_->dot({&itself, 1}, dim_, none);
  return itself.value;
}

double Scorer::merit(const Query& query, const float* row) const {
  Pairing one{.query = query, .row = row};
  RowsAhead none;
  write_merits({&one, 1}, none);
  return one.value;
}

void Scorer::write_merits(std::span<Pairing> pairings, RowsAhead& ahead) const {
  if (metric_ == TN_METRIC_JACCARD) {
    sums_->dot_and_square(pairings, dim_, ahead);
    for (Pairing& one : pairings)
      one.value = -jaccard_distance(one.value, one.query.square + one.row_square);
  } else if (is_distance(metric_)) {
    sums_->squared_distance(pairings, dim_, ahead);
    for (Pairing& one : pairings) one.value = -one.value;
  } else if (metric_ == TN_METRIC_COSINE) {
    sums_->dot_and_square(pairings, dim_, ahead);
    for (Pairing& one : pairings) one.value /= std::sqrt(one.query.square * one.row_square);
  } else {
    sums_->dot(pairings, dim_, ahead);
  }
}

// Rounding is monotonic, so a merit under the next lower float cannot round up to the grade.
double Scorer::cutoff_for(float grade) const {
  const double lower = std::nextafter(grade, -std::numeric_limits<float>::infinity());
  return metric_ == TN_METRIC_L2 ? lower * std::abs(lower) : lower;
}

}  // namespace truenear::core

#include "codes/frame.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace truenear::codes {
namespace {

// The mean of this many rows is off by a sixteenth of their spread, which lengthens them by 0.2%.
constexpr size_t kSampleSize = 256;
// A few huge rows would drag the mean away from all the others.
constexpr double kOutlierFactor = 8;
// A centre that is off by this share of the rows' spread lengthens them by a quarter.
constexpr double kToleratedDrift = 0.75;
// Of the spread in one dimension. Times the sample's size, the rounding is several times that
// spread.
constexpr double kCentreStep = 0.125;

template <class Value>
double norm_of(const Value* values, size_t count) {
  std::array<double, kStepDims> sums{};
  for (size_t start = 0; start < count; start += kStepDims) {
    for (size_t lane = 0; lane < kStepDims && start + lane < count; ++lane) {
      const double value = values[start + lane];
      sums[lane] += value * value;
    }
  }
  return std::sqrt((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

}  // namespace

Frame::Frame(const RowSource& rows, tn_metric metric)
    : centre(step_count(rows.view.dim()) * kStepDims), axis(centre.size()) {
  const size_t dim = rows.view.dim();
  const size_t sample_size = std::min(rows.count, kSampleSize);
  core::Scratch<float> room;
  const auto sampled = [&](size_t index) {
    return rows.fetch(index * rows.count / sample_size, room);
  };
  std::array<double, kSampleSize> norms{};
  for (size_t index = 0; index < sample_size; ++index) norms[index] = norm_of(sampled(index), dim);
  std::array<double, kSampleSize> ordered = norms;
  double* median = ordered.data() + sample_size / 2;
  std::nth_element(ordered.data(), median, ordered.data() + sample_size);

  size_t used = 0;
  double squares = 0;
  for (size_t index = 0; index < sample_size; ++index) {
    if (metric != TN_METRIC_COSINE && norms[index] > kOutlierFactor * *median) continue;
    const double factor = metric == TN_METRIC_COSINE ? 1 / norms[index] : 1;
    const float* row = sampled(index);
    for (size_t column = 0; column < dim; ++column) centre[column] += factor * row[column];
    squares += (factor * norms[index]) * (factor * norms[index]);
    ++used;
  }
  for (double& value : centre) value /= static_cast<double>(used);
  centre_norm = norm_of(centre.data(), dim);
  spread =
      std::sqrt(std::max(0.0, squares / static_cast<double>(used) - centre_norm * centre_norm));
  // A mean within the sample's noise is no common part, and would only drown the shortest rows.
  if (centre_norm * centre_norm * static_cast<double>(used) <= 2 * spread * spread) {
    std::fill(centre.begin(), centre.end(), 0.0);
    centre_norm = 0;
    return;
  }
  for (double& value : centre) value = blunted(value, kCentreStep * spread / std::sqrt(dim));
  centre_norm = norm_of(centre.data(), dim);
  for (size_t column = 0; column < dim && centre_norm != 0; ++column)
    axis[column] = centre[column] / centre_norm;
}

double Frame::distance_to(const Frame& other) const {
  double square = 0;
  for (size_t column = 0; column < centre.size(); ++column) {
    square += (centre[column] - other.centre[column]) * (centre[column] - other.centre[column]);
  }
  return std::sqrt(square);
}

bool Frame::can_stand_for(const Frame& fresh, size_t row_count) const {
  constexpr size_t kLeastTellingRows = 64;
  constexpr double kHarmlessDrift = 0.25;  // lengthens the rows by 3%
  return row_count < kLeastTellingRows || distance_to(fresh) <= kHarmlessDrift * fresh.spread;
}

std::optional<Frame> Frame::successor(const RowSource& rows, size_t old_count,
                                      tn_metric metric) const {
  // While the sample grows, each doubling gives a better centre. After that it can only drift, and
  // is looked at four times a doubling.
  const bool is_young = old_count < 4 * kSampleSize;
  const auto dropped_bits = std::bit_width(rows.count) - (is_young ? 1 : 3);
  if (old_count >> dropped_bits == rows.count >> dropped_bits) return std::nullopt;
  Frame fresh(rows, metric);
  if (!is_young && distance_to(fresh) <= kToleratedDrift * fresh.spread) return std::nullopt;
  return fresh;
}

}  // namespace truenear::codes

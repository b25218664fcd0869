#pragma once

#include <truenear/truenear.h>

#include <algorithm>

namespace truenear::core {

constexpr bool is_metric(tn_metric metric) {
  return metric >= TN_METRIC_COSINE && metric <= TN_METRIC_JACCARD;
}

constexpr bool is_for_bits(tn_metric metric) {
  return metric == TN_METRIC_HAMMING || metric == TN_METRIC_JACCARD;
}

// Lower is better. On values of 0 and 1, the Hamming distance is the squared Euclidean one.
constexpr bool is_distance(tn_metric metric) {
  return metric == TN_METRIC_L2 || metric == TN_METRIC_L2SQ || is_for_bits(metric);
}

// From how many bits are set in both vectors, and in the one and the other added up.
constexpr double jaccard_distance(double shared, double total) {
  return (total - 2 * shared) / std::max(total - shared, 1.0);
}

}  // namespace truenear::core

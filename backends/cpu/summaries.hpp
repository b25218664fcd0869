// What is known of a panel without reading it. Eight panels lie side by side, one in each lane.
#pragma once

#include "base/metric.hpp"
#include "cpu/stages.hpp"

namespace truenear::cpu {

inline constexpr size_t kSummaryLanes = 8;

// Room for the float32 rounding of a neighbourhood's bound.
inline constexpr double kNeighbourhoodSlack = 0x1p-15;

struct LargestErrors {
  float error[kSummaryLanes];
  float norm[kSummaryLanes];
};

// Only layouts have these. Lengths are those of rows less the frame's centre.
struct Neighbourhoods {
  float centre[kHeadDims][kSummaryLanes];
  float centre_square[kSummaryLanes];
  float radius[kSummaryLanes];  // the farthest that a row's head is from the centre
  float shortest_tail[kSummaryLanes];
  float longest_tail[kSummaryLanes];
  float lowest_bias[kSummaryLanes];
  float highest_bias[kSummaryLanes];
  float reach[kSummaryLanes];  // the greatest length of a row or of the centre
  // The most that a row adds to a merit beside its distance from the query, at the usual weight.
  float lift[kSummaryLanes];

  [[nodiscard]] float middle_bias(size_t lane) const {
    return (lowest_bias[lane] + highest_bias[lane]) / 2;
  }
};

// The weight of a query that is like the rows.
inline double usual_weight(tn_metric metric, const codes::Frame& frame) {
  return core::is_distance(metric) ? -1 : frame.centre_norm;
}

}  // namespace truenear::cpu

// Checks stored codes against their rows. Another machine may have rounded otherwise, so this does
// not code the rows again and compare. It checks what docs/exactness.md assumes of the codes.
#include <cmath>

#include "codes/centring.hpp"
#include "cpu/segment.hpp"

namespace truenear::cpu {
namespace {

// Well above the rounding to float32, and well under the slack of the bounds.
constexpr double kShare = 0x1p-21;

// As a NaN must fail, every comparison says what should hold.
bool covers(double stored, double actual, double scale) {
  return std::isfinite(stored) && stored >= actual - kShare * scale - 0x1p-148;
}
bool is_near(double stored, double actual, double scale) {
  return covers(stored, actual, scale) && covers(actual, stored, scale);
}

bool is_valid(const Basis& basis, size_t dim) {
  const codes::Frame& frame = basis.frame;
  const size_t width = frame.centre.size();
  const double norm = std::sqrt(codes::dot(frame.centre.data(), frame.centre.data(), width));
  bool holds = std::abs(frame.centre_norm - norm) <= 0x1p-36 * norm;
  for (size_t column = 0; column < width; ++column) {
    const double axis = norm != 0 && column < dim ? frame.centre[column] / norm : 0;
    holds = holds && std::abs(frame.axis[column] - axis) <= 0x1p-36;
  }
  const double most_weight = basis.is_fitted ? Basis::kLargestWeight : 1;
  const double least_gain = basis.is_fitted ? Basis::kSmallestGain : 1;
  for (const double weight : basis.weights) holds = holds && weight >= 1 && weight <= most_weight;
  for (const double gain : basis.gains) holds = holds && gain >= least_gain && gain <= 1;
  const std::span<const float> mirrors = basis.rotation.mirrors();
  for (size_t at = 0; at < mirrors.size(); ++at) {
    const size_t column = at % Vectors::width_for(dim);
    const bool is_zero = column < at / Vectors::width_for(dim) || column >= dim;
    holds = holds && (is_zero ? mirrors[at] == 0 : std::isfinite(mirrors[at]));
  }
  return holds;
}

// Also takes the panel's centre off the turned row.
bool lies_in(const Neighbourhoods& around, size_t lane, const Session& session, const Basis& basis,
             double* values, double square, float bias) {
  const double head_square = codes::dot(values, values, kHeadDims);
  const size_t tail_dims = std::max(Vectors::width_for(session.dim), kHeadDims) - kHeadDims;
  const double tail = std::sqrt(codes::dot(values + kHeadDims, values + kHeadDims, tail_dims));
  double centre_square = 0;
  for (size_t column = 0; column < kHeadDims; ++column) {
    const double centre = around.centre[column][lane];
    centre_square += centre * centre;
    values[column] -= centre;
  }
  const double reach = std::sqrt(std::max(square, centre_square));
  const double share = usual_weight(session.metric, basis.frame) * bias;
  const double lift = share + (core::is_distance(session.metric) ? 1 : 0.5) * square;
  return is_near(head_square + tail * tail, square, square) &&
         is_near(around.centre_square[lane], centre_square, centre_square) &&
         covers(around.radius[lane], std::sqrt(codes::dot(values, values, kHeadDims)), reach) &&
         covers(around.longest_tail[lane], tail, reach) &&
         covers(tail, around.shortest_tail[lane], reach) && around.lowest_bias[lane] <= bias &&
         bias <= around.highest_bias[lane] && covers(around.reach[lane], reach, reach) &&
         covers(around.lift[lane], lift, std::abs(share) + reach * reach);
}

// `values` is what was coded, and `length` that of the row less the frame's centre.
bool has_true_terms(const Panel& panel, size_t row, const Basis& basis, const double* values,
                    double length) {
  const Stages& stages = basis.stages;
  const float scale = panel.terms().scale[row];
  bool holds = scale >= FLT_MIN;
  double square = 0;
  double lost = 0;
  for (size_t index = stages.size(); index-- > 0;) {
    const Stage& stage = stages[index];
    if (index + 1 < stages.size())
      holds = holds && covers(panel.tails(stage, false)[row], std::sqrt(square), length);
    const uint8_t* bytes = panel.codes(stage) + row * kStepDims;
    double lanes[2] = {};
    for (size_t column = 0; column < stage.steps * kStepDims; ++column) {
      const std::size_t at = column / kStepDims * kStepBytes + column % kStepDims;
      const double code = bytes[at] - kCodeOffset;
      const double value = values[stage.first_dim() + column];
      const double error = value - scale * basis.gains[index] * code;
      lanes[column / 2 % 2] += code * code;
      square += value * value;
      lost += error * error;
    }
    holds = holds && std::max(lanes[0], lanes[1]) <= kRowLimits.lane_norm * kRowLimits.lane_norm;
  }
  const double norm = std::sqrt(square) + std::sqrt(lost);
  return holds && covers(panel.errors(stages).error[row], std::sqrt(lost), norm + length) &&
         covers(panel.errors(stages).norm[row], norm, norm + length);
}

}  // namespace

bool Segment::bounds_its_rows(size_t first_panel, size_t end_panel, const uint64_t* removed) const {
  const Basis& basis = *basis_;
  if (first_panel == 0 && !is_valid(basis, session_.dim)) return false;
  const codes::Centring centring{session_.dim, session_.metric, basis.frame};
  const codes::RowSource rows{rows_, capacity_, removed};
  core::Scratch<float> room;
  Vectors vectors(1, session_.dim);
  double* values = vectors[0];
  for (size_t place = first_panel * kPanelRows; place < std::min(capacity_, end_panel * kPanelRows);
       ++place) {
    const size_t row = order() != nullptr ? order()[place] : place;
    if (rows.is_erased(row)) continue;
    const size_t index = place / kPanelRows;
    const size_t lane = place % kPanelRows;
    const size_t summary_lane = index % kSummaryLanes;
    std::fill_n(values, std::max(Vectors::width_for(session_.dim), kHeadDims), 0);
    const float bias = centring.row(rows.fetch(row, room), values);
    const double square = codes::dot(values, values, basis.frame.centre.size());
    const float stored_bias = panel(index).terms().bias[lane];
    if (basis.is_fitted) {
      basis.rotation.apply(vectors, 1, session_.isa);
      if (!lies_in(*neighbourhoods(index), summary_lane, session_, basis, values, square,
                   stored_bias))
        return false;
      for (size_t column = 0; column < kHeadDims; ++column) values[column] *= basis.weights[column];
    }
    // Under cosine, normalising leaves a rounding error whatever the length.
    const double length = std::sqrt(square) + (session_.metric == TN_METRIC_COSINE ? 0x1p-25 : 0);
    const ErrorsAndNorms& errors = panel(index).errors(basis.stages);
    if (!is_near(stored_bias, bias, core::is_distance(session_.metric) ? square : length) ||
        !has_true_terms(panel(index), lane, basis, values, length) ||
        !(largest_errors(index).error[summary_lane] >= errors.error[lane]) ||
        !(largest_errors(index).norm[summary_lane] >= errors.norm[lane])) {
      return false;
    }
  }
  return true;
}

}  // namespace truenear::cpu

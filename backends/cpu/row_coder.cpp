#include "cpu/row_coder.hpp"

#include <algorithm>
#include <cmath>

#include "base/vectorised.hpp"
#include "codes/centring.hpp"

namespace truenear::cpu {

using codes::dot;
using codes::to_normal_float;

RowCoder::RowCoder(const Session& session, const Basis& basis)
    : session_(session),
      basis_(basis),
      room_(session.dtype == TN_DTYPE_FLOAT32 ? 0 : session.dim),
      values_(basis.is_fitted ? kPanelRows : 1, session.dim),
      stage_squares_(basis.stages.size()) {}

void RowCoder::code(const double* values, float bias, const Panel& panel, size_t row) {
  const Stages& stages = basis_.stages;
  double least_scale = 0;
  for (size_t index = 0; index < stages.size(); ++index) {
    const codes::Extent extent =
        codes::measure(values + stages[index].first_dim(), stages[index].steps, kRowLimits);
    stage_squares_[index] = extent.square;
    least_scale = std::max(least_scale, extent.least_unit / basis_.gains[index]);
  }
  const float scale = to_normal_float(least_scale);

  codes::Doubles lost{};
  double square = 0;
  for (size_t index = stages.size(); index-- > 0;) {
    const Stage& stage = stages[index];
    if (index + 1 < stages.size())
      panel.tails(stage, false)[row] = to_normal_float(std::sqrt(square));
    square += stage_squares_[index];
    uint32_t* words = reinterpret_cast<uint32_t*>(panel.codes(stage)) + row;
    codes::quantise(
        values + stage.first_dim(), stage.steps, scale * basis_.gains[index], lost,
        [=](size_t step, uint32_t word) { words[step * kPanelRows] = word ^ 0x80808080U; });
  }
  const auto terms =
      codes::RowTerms::of(scale, std::sqrt(square), std::sqrt(codes::total(lost)), bias);
  panel.terms().scale[row] = terms.scale;
  panel.terms().bias[row] = terms.bias;
  panel.errors(stages).error[row] = terms.error;
  panel.errors(stages).norm[row] = terms.norm;
}

void RowCoder::summarise_errors(const Segment& segment, size_t panel, size_t row_count) const {
  const ErrorsAndNorms& rows = segment.panel(panel).errors(basis_.stages);
  LargestErrors& largest = segment.largest_errors(panel);
  largest.error[panel % kSummaryLanes] = *std::max_element(rows.error, rows.error + row_count);
  largest.norm[panel % kSummaryLanes] = *std::max_element(rows.norm, rows.norm + row_count);
}

void RowCoder::append(const Segment& segment, size_t panel, const codes::RowSource& rows,
                      size_t first, size_t end) {
  const codes::Centring centring{session_.dim, session_.metric, basis_.frame};
  const Panel destination = segment.panel(panel);
  core::vectorised(session_.isa, [&] {
    for (size_t row = first; row < end; ++row) {
      code(values_[0], centring.row(rows.fetch(panel * kPanelRows + row, room_), values_[0]),
           destination, row);
    }
  });
  summarise_errors(segment, panel, end);
}

void RowCoder::load(const codes::RowSource& rows, std::span<const uint16_t> members) {
  const codes::Centring centring{session_.dim, session_.metric, basis_.frame};
  row_count_ = members.size();
  core::vectorised(session_.isa, [&] {
    for (size_t row = 0; row < row_count_; ++row) {
      biases_[row] = centring.row(rows.fetch(members[row], room_), values_[row]);
    }
  });
  basis_.rotation.apply(values_, row_count_, session_.isa);
  core::vectorised(session_.isa, [&] { describe_neighbourhood(); });
}

// Also takes the centre off the rows.
void RowCoder::describe_neighbourhood() {
  std::array<double, kHeadDims> centre{};
  std::array<double, kHeadDims> squares{};
  for (size_t row = 0; row < row_count_; ++row) {
    for (size_t column = 0; column < kHeadDims; ++column) {
      centre[column] += values_[row][column];
      squares[column] += values_[row][column] * values_[row][column];
    }
  }
  const auto count = static_cast<double>(row_count_);
  for (size_t column = 0; column < kHeadDims; ++column) {
    const double mean = centre[column] / count;
    const double spread = std::sqrt(std::max(0.0, squares[column] / count - mean * mean));
    centre_[column] = static_cast<float>(codes::blunted(mean, spread / 2));
    centre[column] = centre_[column];
  }
  const double centre_square = dot(centre.data(), centre.data(), kHeadDims);
  around_ = {centre_square, 0, HUGE_VAL, 0, std::sqrt(centre_square), -HUGE_VAL};

  const size_t tail_dims = std::max(Vectors::width_for(session_.dim), kHeadDims) - kHeadDims;
  const double weight = usual_weight(session_.metric, basis_.frame);
  const double half_factor = core::is_distance(session_.metric) ? 1 : 0.5;
  for (size_t row = 0; row < row_count_; ++row) {
    double* values = values_[row];
    const double tail_square = dot(values + kHeadDims, values + kHeadDims, tail_dims);
    const double square = dot(values, values, kHeadDims) + tail_square;
    for (size_t column = 0; column < kHeadDims; ++column) values[column] -= centre[column];
    around_.radius = std::max(around_.radius, std::sqrt(dot(values, values, kHeadDims)));
    around_.shortest_tail = std::min(around_.shortest_tail, std::sqrt(tail_square));
    around_.longest_tail = std::max(around_.longest_tail, std::sqrt(tail_square));
    around_.reach = std::max(around_.reach, std::sqrt(square));
    around_.lift = std::max(around_.lift, weight * biases_[row] + half_factor * square);
    for (size_t column = 0; column < kHeadDims; ++column) values[column] *= basis_.weights[column];
  }
}

void RowCoder::store(const Segment& segment, size_t panel) {
  const Panel destination = segment.panel(panel);
  core::vectorised(session_.isa, [&] {
    for (size_t row = 0; row < row_count_; ++row)
      code(values_[row], biases_[row], destination, row);
  });
  summarise_errors(segment, panel, row_count_);

  Neighbourhoods& out = *segment.neighbourhoods(panel);
  const size_t lane = panel % kSummaryLanes;
  for (size_t column = 0; column < kHeadDims; ++column) out.centre[column][lane] = centre_[column];
  const auto [lowest, highest] = std::minmax_element(biases_.begin(), biases_.begin() + row_count_);
  out.centre_square[lane] = static_cast<float>(around_.centre_square);
  out.radius[lane] = static_cast<float>(around_.radius);
  out.shortest_tail[lane] = static_cast<float>(around_.shortest_tail);
  out.longest_tail[lane] = static_cast<float>(around_.longest_tail);
  out.lowest_bias[lane] = *lowest;
  out.highest_bias[lane] = *highest;
  out.reach[lane] = to_normal_float(around_.reach);
  out.lift[lane] =
      static_cast<float>(around_.lift + kNeighbourhoodSlack * around_.reach * around_.reach);
}

}  // namespace truenear::cpu

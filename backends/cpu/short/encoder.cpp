#include "cpu/short/encoder.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/metric.hpp"

namespace truenear::cpu {
namespace {

using codes::kPanelRows;
using codes::to_normal_float;

// Room for rounding; docs/exactness.md adds up what each one has to cover.
constexpr double kShortSlack = 0x1p-14;
constexpr double kRaisedScaleSlack = 0x1p-100;
constexpr double kShortestQuery = 0x1p-60;

constexpr size_t kRowsAtOnce = 2 * kPanelRows;

// Over a whole number of steps.
template <class Value>
double square_of(const Value* values, size_t count) {
  std::array<double, codes::kStepDims> sums{};
  for (size_t start = 0; start < count; start += sums.size()) {
    for (size_t lane = 0; lane < sums.size(); ++lane) {
      sums[lane] += double{values[start + lane]} * values[start + lane];
    }
  }
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

}  // namespace

ShortEncoder::ShortEncoder(const Session& session, const Basis& basis, double loss_ratio)
    : session_(session),
      basis_(basis),
      loss_ratio_(loss_ratio),
      encoder_(basis.size(), TN_METRIC_DOT, session.coder.isa) {
  origin_.centre.resize(basis.size());
  origin_.axis.resize(basis.size());
}

// At least the length of what lies outside the basis, for a vector of this squared length.
double ShortEncoder::tail(const float* projected, double square) const {
  const double computed = std::sqrt(square_of(projected, basis_.size()));
  const double inside = std::max(0.0, computed - basis_.drift() * std::sqrt(square));
  return std::sqrt(std::max(0.0, square - inside * inside));
}

// It starts from the full codes and not from the rows: they are a quarter of the bytes, and in a
// file they have passed their checksum, which rows do only when they are rescored.
double ShortEncoder::encode_rows(const Panels& full, size_t first_row, size_t row_count,
                                 std::byte* panels) {
  const size_t size = basis_.size();
  vectors_.resize(kRowsAtOnce * basis_.width());
  projected_.resize(kRowsAtOnce * size);
  std::vector<uint32_t> row_codes(codes::step_count(size));
  std::vector<double> ratios;
  ratios.reserve(row_count);
  for (size_t first = first_row; first < first_row + row_count; first += kRowsAtOnce) {
    const size_t count = std::min(kRowsAtOnce, first_row + row_count - first);
    std::array<double, kRowsAtOnce> squares{};
    for (size_t index = 0; index < count; ++index) {
      squares[index] = unpack_row(full, first + index, &vectors_[index * basis_.width()]);
    }
    basis_.project(session_.kernel, vectors_.data(), count, projected_.data());
    for (size_t index = 0; index < count; ++index) {
      const size_t row = first + index;
      const float* projected = &projected_[index * size];
      const codes::RowTerms whole = full.of(row).terms(row % kPanelRows);
      const codes::RowTerms part =
          encoder_.encode_row(projected, origin_, kRowLimits, row_codes.data());
      const double unit = whole.scale;
      const double drifted = 3 * basis_.drift() * std::sqrt(squares[index]);
      const double loss = whole.error + unit * ((1 + basis_.drift()) * part.error + drifted);
      const double length = std::max<double>(whole.norm, unit * part.norm);
      const codes::RowTerms terms{
          .scale = to_normal_float(unit * part.scale),
          .error = to_normal_float(unit * tail(projected, squares[index])),
          .norm = to_normal_float(std::max(length, loss / loss_ratio_) + kRaisedScaleSlack),
          .bias = whole.bias};
      codes::Panel::at(panels, row, size)
          .store(row % kPanelRows, terms, row_codes.data(), row_codes.size());
      ratios.push_back(loss / length);
    }
  }
  const auto median = ratios.begin() + static_cast<ptrdiff_t>(row_count / 2);
  std::nth_element(ratios.begin(), median, ratios.end());
  return std::clamp(*median, 0x1p-8, 1.0);
}

// At unit length, nothing in the projection can overflow, and what underflows is too small to
// count.
void ShortEncoder::stage_query(std::span<const double> centred, const codes::QueryTerms& full) {
  const double length = std::sqrt(square_of(centred.data(), centred.size()));
  const bool is_distance = core::is_distance(session_.coder.metric);
  const double inverse = length < kShortestQuery ? 0 : 1 / length;
  vectors_.resize((staged_.size() + 1) * basis_.width());
  std::transform(centred.begin(), centred.end(), &vectors_[staged_.size() * basis_.width()],
                 [inverse](double value) { return static_cast<float>(value * inverse); });
  staged_.push_back({inverse == 0 ? 0 : (is_distance ? 2 : 1) * length, full});
}

void ShortEncoder::project_queries() {
  projected_.resize(staged_.size() * basis_.size());
  basis_.project(session_.kernel, vectors_.data(), staged_.size(), projected_.data());
}

std::optional<codes::QueryTerms> ShortEncoder::encode_query(size_t index, uint32_t* query_codes) {
  const auto [factor, full] = staged_[index];
  if (factor == 0) return std::nullopt;
  const float* projected = &projected_[index * basis_.size()];
  const codes::QueryTerms part =
      encoder_.encode_query(projected, origin_, session_.kernel.query_limits, query_codes);
  // A distance's weight meets a bias that has its own slack.
  const bool is_product = !core::is_distance(session_.coder.metric);
  const double loss = factor * (part.error + loss_ratio_);
  const double slack = kShortSlack * (factor + loss + (is_product ? std::abs(full.weight) : 0));
  return codes::QueryTerms{.scale = to_normal_float(factor * part.scale),
                           .norm = to_normal_float(factor * tail(projected, 1)),
                           .error = to_normal_float(loss + slack),
                           .weight = full.weight,
                           .base = full.base};
}

}  // namespace truenear::cpu

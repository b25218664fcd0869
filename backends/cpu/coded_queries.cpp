#include "cpu/coded_queries.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/vectorised.hpp"
#include "codes/centring.hpp"
#include "cpu/summaries.hpp"

namespace truenear::cpu {
namespace {

using codes::CentredQuery;
using codes::to_normal_float;

// The multipliers add up to this, and to at most one more for each stage.
constexpr double kMultiplierTarget = 4096;
static_assert(TN_MAX_DIM <= kMostStages * kStageSteps * kStepDims);
static_assert(kMultiplierTarget + 1 + kMostStages <= kMultiplierSum);

QueryHead head_of(const Session& session, const Basis& basis, const CentredQuery& centred,
                  const double* values) {
  const size_t tail_dims = std::max(Vectors::width_for(session.dim), kHeadDims) - kHeadDims;
  const double usual = usual_weight(session.metric, basis.frame);
  const double weights = core::is_distance(session.metric) ? 0 : std::abs(centred.weight) + usual;
  QueryHead head{.square = static_cast<float>(codes::dot(values, values, kHeadDims)),
                 .tail = static_cast<float>(
                     std::sqrt(codes::dot(values + kHeadDims, values + kHeadDims, tail_dims))),
                 .factor = static_cast<float>(centred.factor),
                 .height = static_cast<float>((centred.factor / 2 + kNeighbourhoodSlack) *
                                              centred.norm * centred.norm),
                 .extra_weight = static_cast<float>(centred.weight - usual),
                 .centre_slack = to_normal_float(centred.slack),
                 .weight_slack = to_normal_float(kNeighbourhoodSlack * weights)};
  for (size_t column = 0; column < kHeadDims; ++column) {
    head.values[column] = static_cast<float>(values[column]);
  }
  return head;
}

// A stage's codes count in units of scale * multiplier / (factor * gain), so that its integer
// product, times the multiplier, is in the same units as every other stage's.
codes::QueryTerms code(const Basis& basis, Lanes lanes, const CentredQuery& centred,
                       const double* values, std::span<codes::Extent> extents, uint32_t* words) {
  const codes::CodeLimits limits = lanes == Lanes::k16Bit ? k16BitQueryLimits : codes::kNoLimits;
  double sum = 0;
  for (size_t index = 0; index < extents.size(); ++index) {
    const Stage& stage = basis.stages[index];
    extents[index] = codes::measure(values + stage.first_dim(), stage.steps, limits);
    extents[index].least_unit *= centred.factor * basis.gains[index];
    sum += extents[index].least_unit;
  }
  const float scale = to_normal_float(sum / kMultiplierTarget);

  codes::Doubles lost{};
  double square = 0;
  for (size_t index = extents.size(); index-- > 0;) {
    const Stage& stage = basis.stages[index];
    const double needed = std::ceil(extents[index].least_unit / scale);
    // In this order, the NaN of a forged cache gives 1.
    const double multiplier = std::min(kMultiplierTarget + 1, std::max(1.0, needed));
    uint32_t* codes = words + stage.query_at + kQueryStageWords;
    codes::quantise(values + stage.first_dim(), stage.steps,
                    scale * multiplier / (centred.factor * basis.gains[index]), lost,
                    [=](size_t step, uint32_t word) { codes[step] = word; });
    const float tail =
        index + 1 < extents.size() ? to_normal_float(centred.factor * std::sqrt(square)) : 0;
    complete_stage(lanes, stage, static_cast<uint32_t>(multiplier), tail, words);
    square += extents[index].square;
  }
  words[kScaleWord] = std::bit_cast<uint32_t>(scale);
  words[kWeightWord] = std::bit_cast<uint32_t>(centred.weight);
  return centred.terms(scale, std::sqrt(square), std::sqrt(codes::total(lost)));
}

}  // namespace

CodedQueries::CodedQueries(const Session& session, const Basis& coordinates, const float* queries,
                           size_t count)
    : basis(&coordinates),
      words(count * basis->stages.query_words()),
      terms(count),
      heads(basis->is_fitted ? count : 0) {
  constexpr size_t kAtOnce = 4;
  const codes::Centring centring{session.dim, session.metric, basis->frame};
  Vectors values(std::min(kAtOnce, count), session.dim);
  core::Scratch<codes::Extent> extents(basis->stages.size());
  std::array<CentredQuery, kAtOnce> centred{};
  for (size_t first = 0; first < count; first += kAtOnce) {
    const size_t some = std::min(kAtOnce, count - first);
    core::vectorised(session.isa, [&] {
      for (size_t index = 0; index < some; ++index) {
        centred[index] = centring.query(queries + (first + index) * session.dim, values[index]);
      }
    });
    basis->rotation.apply(values, some, session.isa);
    core::vectorised(session.isa, [&] {
      for (size_t index = 0, query = first; index < some; ++index, ++query) {
        if (basis->is_fitted) {
          heads[query] = head_of(session, *basis, centred[index], values[index]);
          for (size_t column = 0; column < kHeadDims; ++column) {
            values[index][column] /= basis->weights[column];
          }
        }
        terms[query] = code(*basis, session.kernel.lanes, centred[index], values[index], extents,
                            &words[query * basis->stages.query_words()]);
      }
    });
  }
  for (size_t first = 0; first + kBallQueries <= heads.size(); first += kBallQueries)
    balls.emplace_back(std::span(heads).subspan(first, kBallQueries));
}

bool CodedQueries::are_all_far(size_t ball, const Neighbourhoods& around, core::Isa isa) const {
  if (ball >= balls.size() || !balls[ball].is_worth_trying()) return false;
  double lead = -HUGE_VAL;
  for (size_t query = ball * kBallQueries; query < (ball + 1) * kBallQueries; ++query)
    lead = std::max(lead, double{heads[query].height} - threshold(query));
  return balls[ball].reached(around, lead, isa) == 0;
}

}  // namespace truenear::cpu

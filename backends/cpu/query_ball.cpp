#include "cpu/query_ball.hpp"

#include <algorithm>

#include "base/vectorised.hpp"
#include "cpu/coded_queries.hpp"

namespace truenear::cpu {
namespace {

// For the float64 rounding of two lengths whose difference is taken.
constexpr double kLengthSlack = 0x1p-30;

}  // namespace

QueryBall::QueryBall(std::span<const QueryHead> heads) : half_factor_(heads.front().factor / 2) {
  const auto count = static_cast<double>(heads.size());
  double mean_square = 0;
  for (const QueryHead& head : heads) {
    for (size_t column = 0; column < kHeadDims; ++column)
      centre_[column] += head.values[column] / count;
    mean_square += head.square / count;
  }
  for (const QueryHead& head : heads) {
    double square = 0;
    for (size_t column = 0; column < kHeadDims; ++column)
      square += (head.values[column] - centre_[column]) * (head.values[column] - centre_[column]);
    radius_ = std::max(radius_, std::sqrt(square) * (1 + kLengthSlack));
    shortest_tail_ = std::min<double>(shortest_tail_, head.tail);
    longest_tail_ = std::max<double>(longest_tail_, head.tail);
    lowest_weight_ = std::min<double>(lowest_weight_, head.extra_weight);
    highest_weight_ = std::max<double>(highest_weight_, head.extra_weight);
    weight_slack_ = std::max<double>(weight_slack_, head.weight_slack);
  }
  is_small_ = radius_ * radius_ < mean_square;
}

uint32_t QueryBall::reached(const Neighbourhoods& around, double lead, core::Isa isa) const {
  return core::vectorised(isa, [&] {
    double squares[kSummaryLanes] = {};
    for (size_t column = 0; column < kHeadDims; ++column) {
      for (size_t lane = 0; lane < kSummaryLanes; ++lane) {
        const double difference = around.centre[column][lane] - centre_[column];
        squares[lane] += difference * difference;
      }
    }
    const auto larger = [](double one, double other) { return one > other ? one : other; };
    double surplus[kSummaryLanes];
    for (size_t lane = 0; lane < kSummaryLanes; ++lane) {
      const double outside = larger(std::sqrt(squares[lane]) - radius_ - around.radius[lane], 0);
      const double gap = larger(larger(shortest_tail_ - around.longest_tail[lane],
                                       around.shortest_tail[lane] - longest_tail_),
                                0);
      const auto biased = [&](double weight) {
        return larger(weight * around.lowest_bias[lane], weight * around.highest_bias[lane]);
      };
      surplus[lane] =
          lead + around.lift[lane] + larger(biased(lowest_weight_), biased(highest_weight_)) +
          weight_slack_ * around.reach[lane] - half_factor_ * (outside * outside + gap * gap);
    }
    uint32_t panels = 0;
    for (size_t lane = 0; lane < kSummaryLanes; ++lane)
      panels |= (surplus[lane] < 0 ? 0U : 1U) << lane;
    return panels;
  });
}

}  // namespace truenear::cpu

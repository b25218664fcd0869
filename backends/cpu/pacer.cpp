#include "cpu/pacer.hpp"

#include <algorithm>
#include <cmath>

namespace truenear::cpu {
namespace {

// The pairs between two probes, as a multiple of a probe's. It grows as a scan goes on.
constexpr size_t kShortestPause = 8;
constexpr size_t kLongestPause = 64;
constexpr double kMemory = 0.7;
// A few probes may all have met the same corner of a layout, whose pairs differ widely.
constexpr double kAssumedPairs = 8;
constexpr double kAssumedSurvival = 0.7;

}  // namespace

Pacer::Pacer(const Stages& stages, bool is_sorted, const Costs& costs, size_t query_count) {
  const double value_cost = std::max(1.0, costs.waiting / static_cast<double>(query_count));
  test_cost_ = costs.test * value_cost;
  double assumed = is_sorted ? kAssumedPairs : 1;
  steps_.reserve(stages.size());
  for (size_t index = 0; index < stages.size(); ++index) {
    steps_.push_back({value_cost * stages[index].steps * kStepDims, assumed});
    if (is_sorted) assumed *= kAssumedSurvival;
  }
}

size_t Pacer::start_leg(size_t first, size_t pair_count) {
  if (!is_probing()) return steps_[first].leg_end;
  steps_[first].seen += static_cast<double>(pair_count);
  return first + 1;
}

void Pacer::end_list(size_t pair_count) {
  const bool was_probe = is_probing();
  pairs_seen_ += pair_count;
  if (!was_probe) return;
  next_probe_ = pairs_seen_ +
                std::clamp(pairs_seen_, kShortestPause * pair_count, kLongestPause * pair_count);
  choose_legs();
  for (Step& step : steps_) step.seen *= kMemory;
}

void Pacer::put_off_probing(size_t pair_count) {
  next_probe_ = pairs_seen_ + pair_count;
  choose_legs();
}

void Pacer::choose_legs() {
  for (size_t first = steps_.size(); first-- > 0;) {
    Step& start = steps_[first];
    start.cost_from_here = INFINITY;
    double leg_cost = test_cost_;
    for (size_t end = first + 1; end <= steps_.size(); ++end) {
      leg_cost += steps_[end - 1].cost;
      const double cost = (start.seen + start.assumed) * leg_cost +
                          (end < steps_.size() ? steps_[end].cost_from_here : 0);
      if (cost > start.cost_from_here) continue;
      start.cost_from_here = cost;
      start.leg_end = end;
    }
  }
}

}  // namespace truenear::cpu

#pragma once

#include <cmath>
#include <span>

#include "base/isa.hpp"
#include "cpu/summaries.hpp"

namespace truenear::cpu {

struct QueryHead;

// What some queries have in common, so that distant panels are ruled out for all of them at once.
// It pays where they are neighbours, as when the gallery's own rows are the queries.
class QueryBall {
 public:
  explicit QueryBall(std::span<const QueryHead> heads);

  [[nodiscard]] bool is_worth_trying() const { return is_small_; }
  // A bit for each of the panels that one of the queries may reach. `lead` is the most by which a
  // query's height exceeds its threshold.
  [[nodiscard]] uint32_t reached(const Neighbourhoods& around, double lead, core::Isa isa) const;

 private:
  double centre_[kHeadDims] = {};
  double radius_ = 0;
  double shortest_tail_ = HUGE_VAL;
  double longest_tail_ = 0;
  double lowest_weight_ = HUGE_VAL;  // these two beyond the usual one
  double highest_weight_ = -HUGE_VAL;
  double weight_slack_ = 0;
  double half_factor_;
  bool is_small_;
};

}  // namespace truenear::cpu

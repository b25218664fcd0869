#pragma once

#include "base/scratch.hpp"
#include "cpu/kernel.hpp"

namespace truenear::cpu {

// Chooses where a scan's legs end. A test costs as much as some dozens of dimensions, and pays only
// where it drops enough pairs. So a few pairs now and then are a *probe*, tested after every stage,
// and the rest take the legs that would have been cheapest for the probes.
class Pacer {
 public:
  Pacer(const Stages& stages, bool is_sorted, const Costs& costs, size_t query_count);

  // Whether the next list is a probe.
  [[nodiscard]] bool is_probing() const { return pairs_seen_ >= next_probe_; }
  // The stage after the leg that starts at `first` with this many pairs.
  size_t start_leg(size_t first, size_t pair_count);
  // After a list that started with this many pairs.
  void end_list(size_t pair_count);
  // Until so many more pairs have been seen, as just after an opening cutoffs are too low to tell.
  void put_off_probing(size_t pair_count);

 private:
  struct Step {
    double cost;      // of one pair
    double assumed;   // pairs that are taken to reach it, beside those that were seen to
    double seen = 0;  // in the probes, the older ones counting less
    double cost_from_here = 0;
    size_t leg_end = 0;
  };

  void choose_legs();

  core::Scratch<Step> steps_;
  double test_cost_;
  size_t pairs_seen_ = 0;
  size_t next_probe_ = 0;
};

}  // namespace truenear::cpu

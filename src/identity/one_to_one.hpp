#pragma once

#include <unordered_set>
#include <vector>

#include "identity/naming_collector.hpp"
#include "identity/rules.hpp"
#include "search/sweep.hpp"

namespace truenear::core {

// Gives the queries of a frame different labels, looking no further down any query's ranking of the
// labels than it must. A query can gain nothing from the labels below one that nobody was given,
// nor from those that score too little to be worth more than its own, even for free. Once that
// holds for all, the assignment is optimal over all labels.
class OneToOne {
 public:
  OneToOne(const Queries& queries, const Eligible& eligible, NamingCollector& top_two,
           const Acceptance& acceptance, Progress& progress);

  // Its hits last as long as this object.
  [[nodiscard]] Verdict verdict(size_t query) const;
  [[nodiscard]] const SweepStats& stats() const { return stats_; }

 private:
  void take(size_t query, std::span<const Hit> hits, size_t depth);
  [[nodiscard]] double gain_origin() const;
  void reassign(Progress& progress);
  void settle_ties();
  void find_runners_up(const Queries& queries, const Eligible& eligible,
                       const NamingCollector& top_two, Progress& progress);
  [[nodiscard]] const Hit* best_free(size_t query) const;
  [[nodiscard]] std::vector<size_t> unsure_queries() const;

  Acceptance acceptance_;
  std::vector<std::vector<Hit>> rankings_;
  std::vector<bool> is_whole_;  // the ranking has every label that matters
  std::vector<size_t> picks_;
  std::vector<double> worths_;  // the grade at which a free label would be as good as the pick
  std::unordered_set<uint32_t> given_;
  SweepStats stats_;
};

}  // namespace truenear::core

#pragma once

#include <unordered_set>
#include <vector>

#include "identity/rules.hpp"
#include "search/distinct.hpp"
#include "search/sweep.hpp"

namespace truenear::core {

// Gives the queries of a frame different labels, looking no further down any query's ranking of the
// labels than it must. A label that nobody was given is there for the taking, so a query that knows
// of one can gain nothing from those below it. Once all do, the assignment is optimal over all
// labels.
class OneToOne {
 public:
  OneToOne(const Queries& queries, const Eligible& eligible, DistinctCollector& top_two,
           const Acceptance& acceptance, Progress& progress);

  // Its hits last as long as this object.
  [[nodiscard]] Verdict verdict(size_t query) const;
  [[nodiscard]] const SweepStats& stats() const { return stats_; }

 private:
  void take(size_t query, std::span<const Hit> hits, size_t depth);
  [[nodiscard]] double gain_origin() const;
  void reassign(Progress& progress);
  void settle_ties();
  [[nodiscard]] const Hit* best_free(size_t query) const;
  [[nodiscard]] std::vector<size_t> unsure_queries() const;

  Acceptance acceptance_;
  std::vector<std::vector<Hit>> rankings_;
  std::vector<bool> is_whole_;  // the ranking has every label that matters
  std::vector<size_t> picks_;
  std::unordered_set<uint32_t> given_;
  SweepStats stats_;
};

}  // namespace truenear::core

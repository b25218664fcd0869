#pragma once

#include <functional>
#include <span>
#include <vector>

#include "search/collector.hpp"

namespace truenear::core {

// One thread's way from a back end's candidates to the collector, for a group of queries.
//
// Rescoring reads a whole float32 row, so it is put off: now and then the most promising few are
// rescored to raise the cutoff, and most of the rest fall under it before the scan ends.
class Rescorer {
 public:
  // The group is queries `first_query` and up of the collector's batch, packed in `queries`.
  Rescorer(Collector& collector, const float* queries, size_t first_query, size_t query_count);

  // The most candidates that wait for one query, given the collector's depth.
  static size_t backlog_limit(size_t depth) { return 3072 + 16 * depth; }

  // Each is as of the last refresh_cutoffs(), or of the last report with a candidate for its query.
  [[nodiscard]] const double* cutoffs() const { return cutoffs_.data(); }
  void refresh_cutoffs();

  // `excess` is about how far the bound is above the merit.
  void add(size_t query, Slot slot, double bound, float excess);
  // After each report: rescores candidates that are likely to raise their cutoffs, if enough have
  // come. A higher cutoff spares the back end reading, and not only reporting.
  void raise_cutoffs();
  // Rescores all that still could matter, calling `poll` now and then so that it can cancel.
  // Returns how many rows were rescored since the last such call.
  uint64_t finish(const std::function<void()>& poll);

 private:
  struct Candidate {
    double bound;
    Slot slot;
  };
  struct Backlog {
    std::vector<Candidate> candidates = {};
    size_t review_at = 0;    // the size at which to look at it again
    size_t promising = 0;    // new entries that were expected to beat the cutoff
    bool is_listed = false;  // in promising_queries_
    bool is_flooded =
        false;  // its bounds have proved no use in choosing, so nothing waits for long
    // The last group that was found to have a cutoff of its own, for one that owns many rows.
    uint32_t group = 0;
    double group_cutoff = -kUnreachable;
    std::optional<Hit> to_beat = {};  // as of the last offer
  };

  [[nodiscard]] double cutoff(size_t query) const {
    return collector_.cutoff(first_query_ + query);
  }
  void review(size_t query, size_t most_rescored);
  void drop_outdone(size_t query);
  void drop_hopeless(size_t query);
  void rescore_most_promising(size_t query, size_t count);
  static size_t move_best_last(std::span<Candidate> candidates, size_t count);
  size_t move_champions_last(size_t query);
  void rescore_last(size_t query, size_t count);
  void rescore(size_t query, Slot slot);

  const Corpus& corpus_;
  const Scorer& scorer_;
  Collector& collector_;
  const float* queries_;
  size_t first_query_;
  size_t review_interval_;
  bool has_groups_;
  std::vector<double> cutoffs_;
  std::vector<Backlog> backlogs_;
  std::vector<uint32_t> promising_queries_;  // of the report under way
  struct Champion {
    uint32_t group;
    uint32_t place;  // counted from 1 at the end of the backlog; 0 in an empty cell
  };
  std::vector<Champion> champions_;  // an open-addressed table
  WideQuery wide_query_;
  size_t widened_ = SIZE_MAX;        // which query that is
  const float* last_row_ = nullptr;  // that it was scored against
  double last_merit_ = 0;
  uint64_t rescored_ = 0;
};

}  // namespace truenear::core

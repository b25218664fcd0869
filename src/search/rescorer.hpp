#pragma once

#include "base/scratch.hpp"
#include "search/judge.hpp"

namespace truenear::core {

// Decides when one thread's candidates go to its judge, for a group of queries.
//
// Judging reads a whole float32 row, so it is put off: now and then the most promising few are
// judged to raise the cutoff, and most of the rest fall under it before the scan ends.
class Rescorer {
 public:
  // The group is queries `first_query` and up of the collector's batch. It keeps `cutoffs` as of
  // the last refresh_cutoffs(), or of the last report with a candidate for that query.
  Rescorer(Collector& collector, Judge& judge, size_t first_query, std::span<double> cutoffs);

  // The most candidates that wait for one query, given the collector's depth.
  static size_t backlog_limit(size_t depth) { return 3072 + 4 * depth; }

  void refresh_cutoffs();

  [[nodiscard]] bool has_outdone_rows(size_t query) const {
    return backlogs_[query].group_cutoff > cutoffs_[query];
  }
  // If so: those of some rows that need a higher cutoff than the query's, which is written.
  uint32_t outdone(size_t query, const Collector::Labels& labels, double& higher_cutoff) const {
    const Backlog& backlog = backlogs_[query];
    higher_cutoff = backlog.group_cutoff;
    return collector_.members(first_query_ + query, backlog.group, labels);
  }

  // `excess` is about how far the bound is above the merit.
  void add(Candidate candidate, float excess);
  // After each report: judges candidates that are likely to raise their cutoffs, if enough have
  // come. A higher cutoff spares the back end reading, and not only reporting.
  void raise_cutoffs();
  // Judges all that still could matter, calling `poll` now and then so that it can cancel.
  void finish(const std::function<void()>& poll);

 private:
  struct Backlog {
    Scratch<Candidate> candidates = {};
    size_t review_at = 0;    // the size at which to look at it again
    size_t promising = 0;    // new entries that were expected to beat the cutoff
    bool is_listed = false;  // in listed_
    // Nothing waits where the cutoff hardly moves, or the bounds have proved no use in choosing.
    bool is_bypassed = false;
    // The last group that was found to have a cutoff of its own, for one that owns many rows.
    uint32_t group = 0;
    double group_cutoff = -kUnreachable;
  };

  [[nodiscard]] double cutoff(size_t query) const {
    return collector_.cutoff(first_query_ + query);
  }
  void list(uint32_t query);
  [[nodiscard]] bool is_ripe(uint32_t query, size_t divisor) const;
  void review_listed();
  void give_up_waiting();
  void judge_due(const std::function<void()>* poll);
  void drop_outdone(size_t query);
  void drop_hopeless(size_t query);
  void make_best_due(size_t query, size_t count);
  void make_last_due(size_t query, size_t count);
  size_t move_champions_last(size_t query);

  Collector& collector_;
  Judge& judge_;
  size_t first_query_;
  size_t depth_;
  bool has_groups_;
  size_t review_interval_;
  size_t most_due_;
  std::span<double> cutoffs_;
  Scratch<Backlog> backlogs_;
  Scratch<uint32_t> listed_;  // the queries that may be reviewed after the report under way
  Scratch<Candidate> due_;    // those of all queries that wait only for company
  struct Champion {
    uint32_t group;
    uint32_t place;  // counted from 1 at the end of the backlog; 0 in an empty cell
  };
  Scratch<Champion> champions_;  // an open-addressed table
};

}  // namespace truenear::core

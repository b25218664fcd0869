#pragma once

#include <array>
#include <exception>
#include <optional>

#include "search/rescorer.hpp"
#include "search/scan.hpp"

namespace truenear::core {

// One caller's work on one group of queries: from the back end's reports to the rescorers.
class Scan::Worker : public InScratch {
 public:
  Worker(Scan& scan, const Batch& batch, size_t group_index, Group& group);
  [[nodiscard]] size_t query_count() const { return count_; }

  void take_suggestions(size_t first_block, size_t end_block, SuggestedRows::List& suggested);
  void scan(size_t first_block, size_t end_block);
  void finish(const std::function<void()>& poll);

 private:
  // Some of the queries, for one thread at a time. Only a device's groups have more than one.
  struct Slice : InScratch {
    Slice(Collector& collector, const float* queries, size_t first_query, std::span<double> cutoffs)
        : judge(collector, queries, first_query, cutoffs.size()),
          rescorer(collector, judge, first_query, cutoffs) {}

    Judge judge;
    Rescorer rescorer;
  };

  [[nodiscard]] const Session& session() const { return scan_.rows_.session(); }

  template <class Call>
  void call(size_t first_block, size_t end_block, const Call& backend);
  template <class Body>
  static tn_status answer(void* context, const Body& body);
  static tn_status report(void* context, const tn_candidate* candidates, size_t count);
  static tn_status hand_over(void* context, uint32_t block, uint32_t first_row,
                             const tn_undecided* undecided, size_t count);
  static uint32_t outdone(void* context, uint32_t query, uint32_t block, uint32_t first_row,
                          double* cutoff);
  // Bit i of `rows` stands for first_row + i. A plug-in's mistake must not become a read outside
  // the gallery, or a removed row in a result.
  [[nodiscard]] const ScanParts::Part& given_part(uint32_t query, uint32_t block,
                                                  uint32_t first_row, uint32_t rows) const;
  void take(std::span<const tn_candidate> candidates);
  void check_undecided(const std::array<Slot, kTileRows>& slots);

  Scan& scan_;
  size_t first_query_;
  size_t count_;
  const float* queries_;
  Scratch<double> cutoffs_;
  Scratch<std::unique_ptr<Slice>> slices_;
  SuggestedRows suggested_;
  ScannerHandle scanner_{nullptr, nullptr};
  uint64_t values_read_ = 0;

  std::span<const BlockRange> ranges_;  // of the call under way
  Scratch<tn_undecided> undecided_;
  std::optional<Slot> labelled_place_;
  Collector::Labels labels_{};  // of the eligible rows from that place on
  SuggestedRows::List* suggesting_ = nullptr;
  // The first, which may be another thread's, and which the back end may carry on after.
  std::atomic<bool> has_failed_{false};
  std::exception_ptr failure_;
};

}  // namespace truenear::core

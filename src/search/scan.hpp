#pragma once

#include <atomic>
#include <memory>

#include "base/progress.hpp"
#include "base/scratch.hpp"
#include "base/thread_pool.hpp"
#include "gallery/layout_builder.hpp"
#include "search/collector.hpp"
#include "search/plan.hpp"
#include "search/scan_parts.hpp"
#include "search/suggested.hpp"

namespace truenear::core {

// The eligible rows, for a call in which each is a query. They come segment by segment, in the
// order of the layouts, which are built first if the call repays them. Queries that are scanned
// together are then neighbours, and want the same panels and rows.
std::vector<Slot> slots_by_neighbourhood(const Corpus& corpus, const Eligible& eligible,
                                         Progress& progress);

// Carries out the plan of a scan (search/plan.hpp), a batch of queries at a time.
class Scan {
 public:
  struct Batch {
    const float* queries;  // packed
    size_t count;          // at most batch_size()
    double share_before;   // of the whole call, for progress
    double share_after;
    Slot first_wanted = {};  // where cutoffs are fixed, places before this one may be passed over
  };

  Scan(const Eligible& eligible, Collector& collector, size_t query_count, Progress& progress);

  [[nodiscard]] size_t batch_size() const { return plan_.batch_size; }
  [[nodiscard]] const ScanParts& parts() const { return parts_; }
  [[nodiscard]] size_t threads() const { return plan_.threads(); }
  [[nodiscard]] const char* kernel() const { return rows_.session().kernel_name(plan_.group_size); }
  [[nodiscard]] uint64_t rescored() const { return rescored_; }
  // The values whose codes were multiplied, over all queries.
  [[nodiscard]] uint64_t values_read() const { return values_read_; }
  [[nodiscard]] uint64_t round_trips() const { return round_trips_; }

  // The collector has been started for the batch.
  void run(const Batch& batch);

 private:
  class Worker;
  struct Group {
    // From each share of the blocks, the rows that were suggested and have had their turn.
    Scratch<SuggestedRows::List> suggested;
    // On a line of its own, as every candidate reads the above.
    alignas(64) std::atomic<size_t> next_chunk{0};
  };

  [[nodiscard]] size_t chunk_count() const { return chunk_starts_.size() - 1; }
  [[nodiscard]] size_t first_chunk_with(Slot place) const;
  template <class Task>
  void spread(size_t count, size_t threads, const Task& task);
  void work_on_group(const Batch& batch, size_t index, Group& group,
                     std::unique_ptr<Worker> worker);

  const RowStore& rows_;
  Collector& collector_;
  Progress& progress_;
  Caller caller_;
  LayoutBuilder::Admission admission_;
  ScanParts parts_;
  Plan plan_;
  Scratch<BlockRange> ranges_;
  Scratch<tn_block> blocks_;  // the same, for the back end
  Scratch<size_t> chunk_starts_;

  uint64_t batch_work_ = 0;  // chunks times queries

  alignas(64) std::atomic<uint64_t> work_done_{0};
  std::atomic<uint64_t> rescored_{0};
  std::atomic<uint64_t> values_read_{0};
  std::atomic<uint64_t> round_trips_{0};
};

template <class Task>
void Scan::spread(size_t count, size_t threads, const Task& task) {
  parallel_for(count, threads, [&](size_t index) {
    try {
      task(index);
    } catch (const Progress::Abandoned&) {
      return;  // the thread that failed carries the cause
    } catch (...) {
      progress_.abandon();
      throw;
    }
  });
}

}  // namespace truenear::core

#pragma once

#include <atomic>
#include <vector>

#include "base/progress.hpp"
#include "search/collector.hpp"
#include "search/filter.hpp"

namespace truenear::core {

// Spreads the scan of a gallery over threads, a batch of queries at a time.
//
// A batch is cut into groups of queries and the rows into chunks. Each group has a cursor over the
// chunks. Threads take a group each while there are any, which keeps a query's candidates in one
// place, and then join the groups that are not done, so that one query uses them all too.
class Scan {
 public:
  struct Batch {
    const float* queries;  // packed
    size_t count;          // at most batch_size()
    double share_before;   // of the whole call, for progress
    double share_after;
    Slot first_wanted = {};  // where cutoffs are fixed, rows before this one may be passed over
  };

  Scan(const Eligible& eligible, Collector& collector, size_t query_count, Progress& progress);

  [[nodiscard]] size_t batch_size() const { return batch_size_; }
  [[nodiscard]] size_t threads() const { return threads_; }
  [[nodiscard]] const char* kernel() const { return rows_.session().kernel_name(group_size_); }
  [[nodiscard]] uint64_t rescored() const { return rescored_; }

  // The collector has been started for the batch.
  void run(const Batch& batch);

 private:
  struct alignas(64) Cursor {
    std::atomic<size_t> next_chunk{0};
  };

  [[nodiscard]] size_t chunk_count() const { return chunk_starts_.size() - 1; }
  void cut_blocks(const Eligible& eligible, size_t block_rows, bool scattered);
  void cut_chunks(size_t most_rows, size_t shares);
  [[nodiscard]] size_t first_chunk_with(Slot slot) const;
  void work_on_group(const Batch& batch, size_t first_query, Cursor& cursor);

  const RowStore& rows_;
  Collector& collector_;
  Progress& progress_;
  size_t threads_ = 1;
  size_t group_size_ = 1;
  size_t batch_size_ = 1;
  std::vector<tn_block> blocks_;
  std::vector<uint32_t> block_segments_;
  std::vector<size_t> chunk_starts_;  // the first block of each chunk, and the end

  uint64_t batch_work_ = 0;  // chunks times queries

  alignas(64) std::atomic<uint64_t> work_done_{0};
  std::atomic<uint64_t> rescored_{0};
};

}  // namespace truenear::core

#include "search/scan.hpp"

#include <algorithm>

#include "base/last_error.hpp"
#include "base/sizes.hpp"
#include "base/thread_pool.hpp"
#include "search/rescorer.hpp"

namespace truenear::core {
namespace {

// Work is counted in multiplications. A thread is worth waking for some tens of microseconds of it.
constexpr double kWorkPerThread = 1 << 20;
// A chunk is short enough to cancel promptly and long enough to hide what it costs to start.
constexpr size_t kMostWorkPerChunk = size_t{1} << 28;
constexpr size_t kChunksPerThread = 8;
// With fewer queries in a group, reading the codes once for each group costs more than sharing the
// rows between threads. With more, the group's own codes leave the cache.
constexpr size_t kSmallestOwnGroup = 16;
constexpr size_t kLargestGroup = 256;
constexpr size_t kMostGroupValues = size_t{1} << 19;
// Groups shrink as k grows, so that a thread's waiting candidates stay within this or one query's.
constexpr size_t kMostWaitingCandidates = size_t{1} << 20;

struct ReportContext {
  Rescorer& rescorer;
  const uint32_t* block_segments;
};

tn_status report(void* opaque, const tn_candidate* candidates, size_t count) {
  const auto& context = *static_cast<const ReportContext*>(opaque);
  return to_status(set_last_error, [&] {
    for (const tn_candidate& candidate : std::span(candidates, count)) {
      context.rescorer.add(candidate.query,
                           {context.block_segments[candidate.block], candidate.row},
                           candidate.bound);
    }
    context.rescorer.refresh_cutoffs();
  });
}

}  // namespace

Scan::Scan(const RowStore& rows, const Eligible& eligible, const Scorer& scorer,
           Collector& collector, size_t query_count, Progress& progress)
    : rows_(rows),
      scorer_(scorer),
      collector_(collector),
      query_count_(query_count),
      progress_(progress) {
  if (query_count == 0) return;
  // Testing a row against the cutoff costs about as much as 32 dimensions.
  const size_t row_work = rows.dim() + 32;
  const double work = static_cast<double>(eligible.count() * row_work) *
                      static_cast<double>(query_count) / kWorkPerThread;
  threads_ = rows.threads().at_most(static_cast<size_t>(std::min<double>(work, TN_MAX_THREADS)));

  const size_t largest_group = std::clamp<size_t>(
      std::min(kMostGroupValues / rows.dim(),
               kMostWaitingCandidates / Rescorer::backlog_limit(collector.depth())),
      1, kLargestGroup);
  const size_t groups = std::max(divide_up(query_count, largest_group),
                                 std::min(threads_, query_count / kSmallestOwnGroup));
  group_size_ = std::min(largest_group, round_up(divide_up(query_count, groups), 2));
  batch_size_ = std::min(query_count, group_size_ * threads_);

  const size_t balanced = rows.live_count() / (threads_ == 1 ? 1 : threads_ * kChunksPerThread);
  const size_t longest = kMostWorkPerChunk / (row_work * group_size_);
  cut_rows(eligible, round_up(std::min(balanced, longest) + 1, kRowsPerWord));
}

void Scan::cut_rows(const Eligible& eligible, size_t chunk_rows) {
  const size_t expected = rows_.segment_count() + rows_.live_count() / chunk_rows;
  chunks_.reserve(expected);
  chunk_segments_.reserve(expected);
  for (uint32_t index = 0; index < rows_.segment_count(); ++index) {
    const Segment& segment = rows_.segment(index);
    const std::span<const uint64_t> mask = eligible.mask(index);
    for (size_t first = 0; first < segment.size(); first += chunk_rows) {
      const size_t count = std::min(chunk_rows, segment.size() - first);
      const auto words = mask.subspan(first / kRowsPerWord, divide_up(count, kRowsPerWord));
      if (std::all_of(words.begin(), words.end(), [](uint64_t word) { return word == 0; }))
        continue;
      chunks_.push_back({segment.backend_segment(), mask.data(), first, count});
      chunk_segments_.push_back(index);
    }
  }
}

void Scan::run(const float* queries, size_t count) {
  collector_.start(count);
  std::vector<Cursor> cursors(divide_up(count, group_size_));
  parallel_for(cursors.size() * threads_, threads_, [&](size_t task) {
    const size_t group = task % cursors.size();
    const size_t first = group * group_size_;
    try {
      work_on_group(queries + first * rows_.dim(), first, std::min(group_size_, count - first),
                    cursors[group]);
    } catch (const Progress::Abandoned&) {
      return;  // the thread that failed carries the cause
    } catch (...) {
      progress_.abandon();
      throw;
    }
  });
}

void Scan::work_on_group(const float* queries, size_t first_query, size_t count, Cursor& cursor) {
  size_t chunk = cursor.next_chunk++;
  if (chunk >= chunks_.size()) return;
  const Session& session = rows_.session();
  const ScannerHandle scanner = session.new_scanner(queries, count);
  Rescorer rescorer(rows_, scorer_, collector_, queries, first_query, count);
  const double total_work = static_cast<double>(chunks_.size()) * static_cast<double>(query_count_);
  for (; chunk < chunks_.size(); chunk = cursor.next_chunk++) {
    rescorer.refresh_cutoffs();
    ReportContext context{rescorer, &chunk_segments_[chunk]};
    session.scan(scanner.get(), {.struct_size = sizeof(tn_scan_request),
                                 .blocks = &chunks_[chunk],
                                 .block_count = 1,
                                 .cutoffs = rescorer.cutoffs(),
                                 .report = report,
                                 .context = &context});
    progress_.report(static_cast<double>(work_done_ += count) / total_work);
  }
  rescorer.finish([&] { progress_.report(static_cast<double>(work_done_) / total_work); });
  rescored_ += rescorer.rescored();
}

}  // namespace truenear::core

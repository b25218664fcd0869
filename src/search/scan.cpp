#include "search/scan.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/last_error.hpp"
#include "base/sizes.hpp"
#include "base/thread_pool.hpp"
#include "search/rescorer.hpp"

namespace truenear::core {
namespace {

// Work is counted in multiplications. A thread is worth waking for some tens of microseconds of it.
constexpr double kWorkPerThread = 1 << 20;
// The last chunks are about this share of a thread's rows, so that all threads end together.
constexpr size_t kSmallestChunksPerThread = 16;
// Long enough for memory to stream, and short enough that a few of them sample a segment.
constexpr size_t kScatteredBlockRows = 1920;
// A sparse filter gets up to this many times the rows in a chunk, for the same work.
constexpr size_t kMostSparseStretch = 16;
// With fewer queries in a group, reading the codes once for each group costs more than sharing the
// rows between threads.
constexpr size_t kSmallestOwnGroup = 16;

constexpr size_t kMostGroupValues = size_t{1} << 19;
// Groups shrink as k grows, so that a thread's waiting candidates stay within this or one query's.
constexpr size_t kMostWaitingCandidates = size_t{1} << 20;

// Visits each number below `count`: in order, or else from the last on in golden-ratio strides.
template <class Visit>
void visit_all(size_t count, bool scattered, const Visit& visit) {
  size_t stride = scattered ? std::max<size_t>(1, count * 382 / 1000) : 1;
  while (count > 1 && std::gcd(stride, count) != 1) ++stride;
  for (size_t turn = 0; turn < count; ++turn) {
    visit(scattered ? count - 1 - turn * stride % count : turn);
  }
}

struct ReportContext {
  Rescorer& rescorer;
  size_t query_count;
  std::span<const tn_block> blocks;
  const uint32_t* block_segments;
  tn_status status = TN_OK;  // kept in case the back end carries on regardless

  // A plug-in's mistake must not become a read outside the gallery, or a removed row in a result.
  [[nodiscard]] bool was_given(const tn_candidate& candidate) const {
    if (candidate.query >= query_count || candidate.block >= blocks.size()) return false;
    const tn_block& block = blocks[candidate.block];
    return candidate.row - block.first_row < block.row_count &&
           (block.mask[candidate.row / kRowsPerWord] & row_bit(candidate.row)) != 0 &&
           !std::isnan(candidate.bound);
  }
};

tn_status report(void* opaque, const tn_candidate* candidates, size_t count) {
  auto& context = *static_cast<ReportContext*>(opaque);
  const tn_status status = to_status(set_last_error, [&] {
    for (const tn_candidate& candidate : std::span(candidates, count)) {
      if (!context.was_given(candidate)) {
        fail(TN_ERROR_BACKEND, "the back end reported a row that it was not given");
      }
      context.rescorer.add(candidate.query,
                           {context.block_segments[candidate.block], candidate.row},
                           candidate.bound);
    }
    count != 0 ? context.rescorer.settle(candidates[count - 1].query) : context.rescorer.catch_up();
  });
  if (status != TN_OK) context.status = status;
  return status;
}

}  // namespace

Scan::Scan(const Eligible& eligible, Collector& collector, size_t query_count, Progress& progress)
    : rows_(collector.corpus().store()), collector_(collector), progress_(progress) {
  if (query_count == 0) return;
  // Testing a row against the cutoff costs about as much as 32 dimensions.
  const size_t row_work = rows_.dim() + 32;
  const double work = static_cast<double>(eligible.count() * row_work) *
                      static_cast<double>(query_count) / kWorkPerThread;
  threads_ = rows_.threads().at_most(static_cast<size_t>(std::min<double>(work, TN_MAX_THREADS)));

  const tn_work_shape& shape = rows_.session().work_shape();
  const bool is_device = shape.callers != 0;
  if (is_device) threads_ = std::min(threads_, shape.callers);

  const size_t largest_group = std::clamp<size_t>(
      std::min(kMostGroupValues / rows_.dim(),
               kMostWaitingCandidates / Rescorer::backlog_limit(collector.depth())),
      1, shape.queries);
  const size_t smallest_group = is_device ? divide_up(shape.queries, 4) : kSmallestOwnGroup;
  const size_t groups = std::max(divide_up(query_count, largest_group),
                                 std::min(threads_, query_count / smallest_group));
  group_size_ = std::min({query_count, largest_group, round_up(divide_up(query_count, groups), 2)});
  // A device is kept busy by one caller; the others are there to rescore other groups meanwhile.
  if (is_device) threads_ = std::min(threads_, groups);
  batch_size_ = std::min(query_count, group_size_ * threads_);

  const size_t live_rows = collector.corpus().live_count();
  size_t most_rows = shape.multiplications / (row_work * group_size_);
  if (!is_device) {
    most_rows *= std::min(kMostSparseStretch, live_rows / std::max<size_t>(eligible.count(), 1));
  }
  most_rows = round_up(most_rows + 1, kRowsPerWord);
  const bool is_shared = !is_device && threads_ > 1;
  size_t block_rows = most_rows;
  if (is_shared)
    block_rows = std::min(block_rows, live_rows / (threads_ * kSmallestChunksPerThread));
  const bool scatters = !is_device && collector.depth() != 0;
  if (scatters) block_rows = std::min(block_rows, kScatteredBlockRows);
  cut_blocks(eligible, round_up(std::max<size_t>(block_rows, 1), kRowsPerWord),
             scatters && live_rows > 4 * kScatteredBlockRows);
  cut_chunks(most_rows, is_shared ? 2 * threads_ : 1);
}

// In scattered order a cutoff is good early, however the rows are sorted. A segment's blocks stay
// together, since back ends prepare the queries for each segment.
void Scan::cut_blocks(const Eligible& eligible, size_t block_rows, bool scattered) {
  const Corpus& corpus = collector_.corpus();
  const size_t expected = 1 + corpus.segment_count() + corpus.live_count() / block_rows;
  blocks_.reserve(expected);
  block_segments_.reserve(expected);
  visit_all(corpus.segment_count(), scattered, [&](size_t index) {
    const Segment& segment = corpus.segment(index);
    const std::span<const uint64_t> mask = eligible.mask(index);
    visit_all(divide_up(segment.size(), block_rows), scattered, [&](size_t block) {
      const size_t first = block * block_rows;
      const size_t count = std::min(block_rows, segment.size() - first);
      const auto words = mask.subspan(first / kRowsPerWord, divide_up(count, kRowsPerWord));
      if (std::all_of(words.begin(), words.end(), [](uint64_t word) { return word == 0; })) return;
      blocks_.push_back({segment.backend_segment(), mask.data(), first, count});
      block_segments_.push_back(static_cast<uint32_t>(index));
    });
  });
}

// Each chunk takes at least one block, and at most one of `shares` of the rows that are left.
void Scan::cut_chunks(size_t most_rows, size_t shares) {
  size_t rows_left = 0;
  for (const tn_block& block : blocks_) rows_left += block.row_count;
  chunk_starts_.reserve(blocks_.size() + 1);
  size_t room = 0;
  for (size_t index = 0; index < blocks_.size(); ++index) {
    const size_t count = blocks_[index].row_count;
    if (count > room) {
      chunk_starts_.push_back(index);
      room = std::max(count, std::min(most_rows, rows_left / shares));
    }
    room -= count;
    rows_left -= count;
  }
  chunk_starts_.push_back(blocks_.size());
}

size_t Scan::first_chunk_with(Slot slot) const {
  size_t chunk = 0;
  for (; chunk < chunk_count(); ++chunk) {
    const size_t last = chunk_starts_[chunk + 1] - 1;
    const size_t end_row = blocks_[last].first_row + blocks_[last].row_count;
    if (slot < Slot{block_segments_[last], static_cast<uint32_t>(end_row)}) break;
  }
  return chunk;
}

void Scan::run(const Batch& batch) {
  const size_t first_chunk = collector_.depth() == 0 ? first_chunk_with(batch.first_wanted) : 0;
  std::vector<Cursor> cursors(divide_up(batch.count, group_size_));
  for (Cursor& cursor : cursors) cursor.next_chunk.store(first_chunk, std::memory_order_relaxed);
  batch_work_ = (chunk_count() - first_chunk) * batch.count;
  work_done_.store(0, std::memory_order_relaxed);
  parallel_for(cursors.size() * threads_, threads_, [&](size_t task) {
    const size_t group = task % cursors.size();
    try {
      work_on_group(batch, group * group_size_, cursors[group]);
    } catch (const Progress::Abandoned&) {
      return;  // the thread that failed carries the cause
    } catch (...) {
      progress_.abandon();
      throw;
    }
  });
}

void Scan::work_on_group(const Batch& batch, size_t first_query, Cursor& cursor) {
  size_t chunk = cursor.next_chunk++;
  if (chunk >= chunk_count()) return;
  const float* queries = batch.queries + first_query * rows_.dim();
  const size_t count = std::min(group_size_, batch.count - first_query);
  const Session& session = rows_.session();
  const ScannerHandle scanner = session.new_scanner(queries, count);
  Rescorer rescorer(collector_, queries, first_query, count);
  const auto show_progress = [&] {
    const double share = static_cast<double>(work_done_) / static_cast<double>(batch_work_);
    progress_.report(std::lerp(batch.share_before, batch.share_after, share));
  };
  for (; chunk < chunk_count(); chunk = cursor.next_chunk++) {
    rescorer.refresh_cutoffs();
    const size_t first_block = chunk_starts_[chunk];
    const auto blocks =
        std::span(blocks_).subspan(first_block, chunk_starts_[chunk + 1] - first_block);
    ReportContext context{rescorer, count, blocks, &block_segments_[first_block]};
    session.scan(scanner.get(), {.struct_size = sizeof(tn_scan_request),
                                 .blocks = blocks.data(),
                                 .block_count = blocks.size(),
                                 .cutoffs = rescorer.cutoffs(),
                                 .report = report,
                                 .context = &context});
    throw_if_failed(context.status);
    work_done_ += count;
    show_progress();
  }
  rescorer.finish(show_progress);
  rescored_ += rescorer.rescored();
}

}  // namespace truenear::core

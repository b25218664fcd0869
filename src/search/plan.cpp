#include "search/plan.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/sizes.hpp"
#include "search/rescorer.hpp"

namespace truenear::core {
namespace {

// Work is counted in multiplications. A thread is worth waking for some tens of microseconds of it.
constexpr double kWorkPerThread = 1 << 20;
// Beside a row's values, in dimensions: testing it against a cutoff, and handing it to the
// rescorer.
constexpr size_t kTestWork = 32;
constexpr double kCandidateWork = 2000;
// About the queries that share the fetching of a tile's rows.
constexpr double kUsualGroup = 128;
// About the share of a layout that a filtered search reads.
constexpr double kLayoutShare = 0.4;

// The last chunks are about this share of a thread's rows, so that all threads end together.
constexpr size_t kSmallestChunksPerThread = 16;
// Long enough for memory to stream, and short enough that a few of them sample a segment.
constexpr size_t kScatteredBlockRows = 1536;
// So many sample any gallery well, so in a large one they grow longer instead.
constexpr size_t kEnoughScatteredBlocks = 256;
// With fewer queries in a group, reading the codes once for each group costs more than sharing the
// rows between threads.
constexpr size_t kSmallestOwnGroup = 16;
// Judging for so many hits repays waking a thread.
constexpr size_t kLeastSliceHits = 80;
constexpr size_t kGroupsPerCaller = 4;

constexpr size_t kMostGroupValues = size_t{1} << 19;
static_assert(kMostGroupValues <= PairKey::kMostQueries);
// Groups shrink as k grows, so that a thread's waiting candidates stay within this or one query's.
constexpr size_t kMostWaitingCandidates = size_t{1} << 20;

Route cheapest_route(const Workload& work) {
  const tn_work_shape& costs = work.shape;
  const auto queries = static_cast<double>(work.query_count);
  const auto dim = static_cast<double>(work.dim);
  const auto eligible = static_cast<double>(work.eligible_rows);
  const double scanned_row = (dim + kTestWork) * std::max(queries, costs.waiting_cost);
  const double in_place =
      scanned_row * (static_cast<double>(work.panel_rows) -
                     (1 - kLayoutShare) * static_cast<double>(work.laid_out_rows));
  const bool can_gather = costs.append_cost != 0 &&
                          work.eligible_rows <= largest_segment(work.dim) &&
                          2 * work.eligible_rows < work.panel_rows;
  const double gathered =
      can_gather ? eligible * (dim * costs.append_cost + scanned_row) : in_place;
  const double fetched_row = kCandidateWork + dim * costs.rescoring_cost;
  const double tiled_row =
      std::ceil(queries / kUsualGroup) * 2 * fetched_row + queries * (dim + kTestWork) * kTileWork;
  const double unseen = eligible * std::min(queries * fetched_row, tiled_row);
  if (costs.rescoring_cost != 0 && unseen < std::min(in_place, gathered)) return Route::kUnseen;
  return gathered < in_place ? Route::kGathered : Route::kInPlace;
}

// For one thread to judge.
size_t largest_slice(const Workload& work) {
  return std::clamp<size_t>(std::min(kMostGroupValues / work.dim,
                                     kMostWaitingCandidates / Rescorer::backlog_limit(work.depth)),
                            1, work.shape.queries);
}

void divide_queries(const Workload& work, size_t least_groups, Plan& plan) {
  const size_t largest = std::min(work.shape.queries, largest_slice(work) * plan.slice_threads);
  const size_t groups = std::max(divide_up(work.query_count, largest), least_groups);
  plan.group_size =
      std::min({work.query_count, largest, round_up(divide_up(work.query_count, groups), 2)});
  plan.slice_size = plan.group_size;
  plan.batch_size = std::min(work.query_count, plan.group_size * plan.callers);
  const size_t row_work = (work.dim + kTestWork) * plan.group_size;
  plan.chunk_rows = round_up(work.shape.multiplications / row_work + 1, kRowsPerWord);
}

// One caller keeps a device busy; the others are there to code and judge other groups meanwhile.
Plan plan_for_device(const Workload& work, size_t threads) {
  const size_t callers = std::min({std::max<size_t>(threads, 1), work.shape.callers,
                                   divide_up(work.query_count, work.shape.queries)});
  const size_t least_slice = divide_up(kLeastSliceHits, std::max<size_t>(work.depth, 10));
  Plan plan{.callers = callers,
            .slice_threads = std::clamp<size_t>(work.query_count / least_slice, 1,
                                                std::max<size_t>(threads / callers, 1))};
  divide_queries(work, 1, plan);
  if (plan.slice_threads > 1) plan.slice_size = divide_up(plan.group_size, 2 * plan.slice_threads);
  // The device waits at the start and the end of a batch.
  if (callers > 1) plan.batch_size = std::min(work.query_count, kGroupsPerCaller * plan.batch_size);
  plan.block_rows = plan.chunk_rows;
  return plan;
}

Plan plan_for_threads(const Workload& work, size_t threads) {
  Plan plan{.route = cheapest_route(work), .callers = threads};
  divide_queries(work, std::min(threads, work.query_count / kSmallestOwnGroup), plan);
  const size_t rows = plan.route == Route::kGathered ? work.eligible_rows : work.panel_rows;
  size_t block_rows = plan.chunk_rows;
  if (threads > 1) {
    block_rows = std::min(block_rows, rows / (threads * kSmallestChunksPerThread));
    plan.chunk_shares = 2 * threads;
  }
  if (work.depth != 0) {
    block_rows = std::min(block_rows, std::max(kScatteredBlockRows, rows / kEnoughScatteredBlocks));
    plan.is_scattered = rows > 4 * kScatteredBlockRows;
    if (plan.route == Route::kInPlace && work.laid_out_rows != 0) {
      plan.suggestions = work.depth + work.depth / 4 + 4;
    }
  }
  plan.block_rows = round_up(std::max<size_t>(block_rows, 1), 4 * kRowsPerWord);
  return plan;
}

// Visits each number below `count`: in order, or else from the last on in golden-ratio strides.
template <class Visit>
void visit_all(size_t count, bool scattered, const Visit& visit) {
  size_t stride = scattered ? std::max<size_t>(1, count * 382 / 1000) : 1;
  while (count > 1 && std::gcd(stride, count) != 1) ++stride;
  for (size_t turn = 0, offset = 0; turn < count; ++turn) {
    visit(scattered ? count - 1 - offset : turn);
    offset += offset + stride < count ? stride : stride - count;
  }
}

}  // namespace

size_t useful_threads(const Workload& work) {
  const double units = static_cast<double>(work.eligible_rows * (work.dim + kTestWork)) *
                       static_cast<double>(work.query_count) / kWorkPerThread;
  return static_cast<size_t>(std::min<double>(units, TN_MAX_THREADS));
}

Plan plan_scan(const Workload& work, size_t threads) {
  if (work.query_count == 0) return {};
  return work.shape.callers != 0 ? plan_for_device(work, threads) : plan_for_threads(work, threads);
}

Scratch<BlockRange> cut_blocks(const Plan& plan, std::span<const size_t> part_sizes) {
  Scratch<BlockRange> blocks;
  blocks.reserve(part_sizes.size() +
                 std::accumulate(part_sizes.begin(), part_sizes.end(), size_t{0}) /
                     plan.block_rows);
  visit_all(part_sizes.size(), plan.is_scattered, [&](size_t part) {
    visit_all(divide_up(part_sizes[part], plan.block_rows), plan.is_scattered, [&](size_t block) {
      const size_t first = block * plan.block_rows;
      blocks.push_back(
          {static_cast<uint32_t>(part), static_cast<uint32_t>(first),
           static_cast<uint32_t>(std::min(plan.block_rows, part_sizes[part] - first))});
    });
  });
  return blocks;
}

Scratch<size_t> cut_chunks(const Plan& plan, std::span<const BlockRange> blocks) {
  size_t rows_left = 0;
  for (const BlockRange& block : blocks) rows_left += block.row_count;
  Scratch<size_t> starts;
  starts.reserve(blocks.size() + 1);
  size_t room = 0;
  for (size_t index = 0; index < blocks.size(); ++index) {
    const size_t count = blocks[index].row_count;
    if (count > room) {
      starts.push_back(index);
      room = std::max(count, std::min(plan.chunk_rows, rows_left / plan.chunk_shares));
    }
    room -= count;
    rows_left -= count;
  }
  starts.push_back(blocks.size());
  return starts;
}

}  // namespace truenear::core

// How one scan's work is divided, as a plain value that follows from a few numbers.
//
// Queries go in *batches*, and a batch is cut into *groups*, each of which one scanner takes. Rows
// are cut into *blocks*, and a *chunk* is the blocks of one call to the back end. Threads take a
// group each while there are any, which keeps a query's candidates in one place, and then join the
// groups that are not done, so that one query uses them all too. A device needs few such *callers*
// and large groups, so there a group is cut into *slices*, which more threads judge side by side.
#pragma once

#include <truenear/plugin.h>

#include <span>

#include "base/scratch.hpp"

namespace truenear::core {

// A value in a float32 tile, in the units of tn_work_shape.
inline constexpr double kTileWork = 2.2;

struct Workload {
  size_t dim;
  size_t query_count;
  size_t depth;  // how many good hits it takes to raise a cutoff; 0 if cutoffs never move
  size_t eligible_rows;
  size_t panel_rows;     // the rows in runs of 32 that have an eligible one
  size_t laid_out_rows;  // of those, the ones in layouts
  tn_work_shape shape;
};

enum class Route {
  kInPlace,
  kGathered,  // the eligible rows are copied into a segment of their own, which is scanned
  kUnseen,    // they all go to the float32 check, with no scan
};

struct Plan {
  Route route = Route::kInPlace;
  size_t callers = 1;
  size_t slice_threads = 1;  // for each caller
  size_t group_size = 1;
  size_t slice_size = 1;
  size_t batch_size = 1;
  size_t suggestions = 0;  // for each query, from the back end, before the scan
  size_t block_rows = 64;
  size_t chunk_rows = 64;
  size_t chunk_shares = 1;  // a chunk has at most one of these shares of the rows that are left
  // Then a cutoff is good early, however the rows are sorted.
  bool is_scattered = false;

  [[nodiscard]] size_t threads() const { return callers * slice_threads; }
};

// How many threads the work is worth, whatever the limit.
size_t useful_threads(const Workload& work);
Plan plan_scan(const Workload& work, size_t threads);

// Rows of one part, as the plan orders them.
struct BlockRange {
  uint32_t part;
  uint32_t first_row;
  uint32_t row_count;

  // Of its part's mask.
  [[nodiscard]] std::span<const uint64_t> words_of(const uint64_t* mask) const {
    return {mask + first_row / 64, (row_count + 63) / 64};
  }
};

// A part's blocks stay together, since back ends prepare the queries for each part.
Scratch<BlockRange> cut_blocks(const Plan& plan, std::span<const size_t> part_sizes);
// The first block of each chunk, and the end.
Scratch<size_t> cut_chunks(const Plan& plan, std::span<const BlockRange> blocks);

}  // namespace truenear::core

// The scan of every instruction set that adds products of bytes straight into 32-bit lanes.
//
// All of this is inlined into one function of the set, and so takes on its target. The set's own
// operations take vectors by reference, so that they are right even where they are not inlined.
// A `Set` has what tiles/select.hpp asks for, and:
//
//   kMostQueries     the queries of its widest tile
//   Tile<kQueries>   the sums that it keeps in registers, such as a DotTile
//   kSeesOffset      whether it multiplies the rows' bytes as they lie, with their offset of 128
#pragma once

#include <algorithm>

#include "base/sizes.hpp"
#include "cpu/tiles/select.hpp"

namespace truenear::cpu::tiles {

// Each dimension adds at most 255 * 127 in magnitude to a sum, or 128 * 127 while only the start
// holds its share. So no sum over any of the dimensions, with or without the start, can overflow.
static_assert(int64_t{TN_MAX_DIM} * UINT8_MAX * INT8_MAX <= INT32_MAX);

inline constexpr size_t kCacheLine = 64;
// A tile runs this many steps between prefetches, and a stream this many before the next's turn.
inline constexpr size_t kTurnSteps = 16;
inline constexpr size_t kStreamSteps = 4;

// Spreads the fetching of the next panel over the work on this one.
struct Lookahead {
  const char* next = nullptr;
  size_t lines_left = 0;
  size_t lines_per_turn = 0;

  // A tile that crosses the panel in several passes fetches a share of the turn's lines in each.
  TRUENEAR_INLINE void advance(size_t passes) {
    const size_t lines = std::min(lines_left, core::divide_up(lines_per_turn, passes));
    for (size_t line = 0; line < lines; ++line, next += kCacheLine) __builtin_prefetch(next, 0, 2);
    lines_left -= lines;
  }
};

// The running products of one panel with a few queries.
template <class Set, size_t kQueries>
struct PanelSums {
  using Tile = typename Set::template Tile<kQueries>;

  alignas(kCacheLine) int32_t products[kQueries][codes::kPanelRows];

  TRUENEAR_INLINE void start(const CodedQueries& queries, size_t first_query) {
    for (size_t query = 0; query < kQueries; ++query) {
      typename Set::Integers lanes;
      Set::fill(lanes, Set::kSeesOffset ? queries.starts[first_query + query] : 0);
#pragma GCC unroll 8
      for (size_t row = 0; row < codes::kPanelRows; row += Set::kLanes) {
        std::memcpy(products[query] + row, &lanes, sizeof(lanes));
      }
    }
  }

  // A query's codes lie `stride` words after the one before.
  TRUENEAR_INLINE void add(const uint8_t* steps, const uint32_t* query_codes, size_t stride,
                           size_t step_total, Lookahead& lookahead) {
    const size_t paired = step_total / 2 * 2;
#pragma GCC unroll 1
    for (size_t row = 0; row < codes::kPanelRows; row += Tile::kRows) {
      const uint8_t* rows = steps + row * codes::kStepDims;
      Tile tile;
      tile.load(products, row);
      if (paired != step_total) {
        tile.template add<1>(rows + paired * codes::kStepBytes, query_codes + paired, stride);
      }
      for (size_t step = 0; step < paired; step += 2) {
        if (step % kTurnSteps == 0) lookahead.advance(codes::kPanelRows / Tile::kRows);
        tile.template add<2>(rows + step * codes::kStepBytes, query_codes + step, stride);
      }
      tile.store(products, row);
    }
  }

  TRUENEAR_INLINE void finish(const Strip& strip, size_t place, const CodedQueries& queries,
                              size_t first_query, const Verdicts& out) const {
#pragma GCC unroll 1
    for (size_t query = 0; query < kQueries; ++query) {
      select<Set>(strip, place, products[query], queries, first_query + query, out);
    }
  }
};

// One panel by the queries from `query` on, in tiles of kQueries and then one of the rest.
template <class Set, size_t kQueries>
TRUENEAR_INLINE void scan_panel(const Strip& strip, size_t place, const CodedQueries& queries,
                                size_t query, Lookahead& lookahead, const Verdicts& out) {
  for (; query + kQueries <= queries.count; query += kQueries) {
    PanelSums<Set, kQueries> sums;
    sums.start(queries, query);
    sums.add(strip.panels[place]->steps(), queries.codes + query * queries.steps, queries.steps,
             queries.steps, lookahead);
    sums.finish(strip, place, queries, query, out);
  }
  if constexpr (kQueries > 1) {
    if (query < queries.count) {
      return scan_panel<Set, kQueries - 1>(strip, place, queries, query, lookahead, out);
    }
  }
}

// Reads all of a strip's panels side by side, for exactly kQueries queries or else for fewer.
template <class Set, size_t kQueries>
TRUENEAR_INLINE void scan_side_by_side(const Strip& strip, const CodedQueries& queries,
                                       const Verdicts& out) {
  if constexpr (kQueries > 1) {
    if (queries.count < kQueries) return scan_side_by_side<Set, kQueries - 1>(strip, queries, out);
  }
  constexpr size_t kTermLines = sizeof(codes::Panel) / kCacheLine;
  PanelSums<Set, kQueries> sums[kStripPanels];
  for (size_t place = 0; place < strip.count; ++place) {
    // The terms are used last; touching them now keeps each stream unbroken.
    Lookahead{reinterpret_cast<const char*>(strip.panels[place]), kTermLines, kTermLines}.advance(
        1);
    sums[place].start(queries, 0);
  }
  for (size_t step = 0; step < queries.steps; step += kStreamSteps) {
    const size_t step_total = std::min(kStreamSteps, queries.steps - step);
    for (size_t place = 0; place < strip.count; ++place) {
      Lookahead none;
      sums[place].add(strip.panels[place]->steps() + step * codes::kStepBytes, queries.codes + step,
                      queries.steps, step_total, none);
    }
  }
  for (size_t place = 0; place < strip.count; ++place) {
    sums[place].finish(strip, place, queries, 0, out);
  }
}

template <class Set>
TRUENEAR_INLINE void scan(const Strip& strip, const CodedQueries& queries, const Verdicts& out) {
  if (queries.count == 0) return;
  if (queries.count <= kMostStreamingQueries && strip.count > 1) {
    scan_side_by_side<Set, kMostStreamingQueries>(strip, queries, out);
  } else {
    const size_t panel_bytes = codes::Panel::bytes(queries.steps * codes::kStepDims);
    const size_t lines = panel_bytes / kCacheLine;
    const size_t lines_per_turn =
        core::divide_up(lines, core::divide_up(queries.count, Set::kMostQueries) *
                                   core::divide_up(queries.steps, kTurnSteps));
    for (size_t place = 0; place < strip.count; ++place) {
      Lookahead lookahead{strip.after(place, panel_bytes), lines, lines_per_turn};
      scan_panel<Set, Set::kMostQueries>(strip, place, queries, 0, lookahead, out);
    }
  }
}

}  // namespace truenear::cpu::tiles

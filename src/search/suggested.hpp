#pragma once

#include <algorithm>
#include <span>

#include "base/scratch.hpp"
#include "search/float_check.hpp"
#include "search/pair_key.hpp"

namespace truenear::core {

// Tells one thread which rows were suggested for its queries, and so have had their turn. Rows go
// by their *places*: a part, and a row in the scan's order. A back end reports a run of 32 places
// for all the queries together, so that run's are looked up only once.
class SuggestedRows {
 public:
  using List = Scratch<PairKey>;  // of places, sorted by their runs

  static uint64_t run_of(PairKey pair) { return pair.row_number() / kTileRows; }

  SuggestedRows(std::span<const List> lists, size_t query_count)
      : lists_(lists), query_count_(query_count) {}

  // Bit i stands for the i-th place from this one on, as far as the end of its run.
  uint32_t from(Slot place, uint32_t query) {
    if (lists_.empty()) return 0;
    const uint64_t run = run_of({place, 0});
    if (run != run_) look_up(run);
    return rows_[query] >> place.row % kTileRows;
  }

 private:
  void look_up(uint64_t run) {
    rows_.assign(query_count_, 0);
    run_ = run;
    for (const List& list : lists_) {
      for (auto pair = std::ranges::lower_bound(list, run, {}, run_of);
           pair != list.end() && run_of(*pair) == run; ++pair) {
        rows_[pair->query()] |= 1U << pair->row_number() % kTileRows;
      }
    }
  }

  std::span<const List> lists_;
  size_t query_count_;
  uint64_t run_ = UINT64_MAX;
  Scratch<uint32_t> rows_;  // of that run, for each query
};

}  // namespace truenear::core

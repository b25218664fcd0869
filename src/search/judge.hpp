#pragma once

#include <functional>
#include <optional>
#include <span>
#include <utility>

#include "base/scratch.hpp"
#include "search/collector.hpp"
#include "search/float_check.hpp"
#include "search/pair_key.hpp"

namespace truenear::core {

struct Candidate {
  double bound;
  PairKey pair;
};

// Decides on candidates from the rows themselves, for one thread's group of queries. Those that are
// unlikely to matter get the float32 check, and what is left gets the defined score and goes to the
// collector.
class Judge {
 public:
  // The group is queries `first_query` and up of the collector's batch, packed in `queries`.
  Judge(Collector& collector, const float* queries, size_t first_query, size_t query_count);

  // Empties the list. Fetching a row costs more than scoring it, so a long list is taken in the
  // order of its rows. `poll` is called now and then, unless it is null.
  void decide(Scratch<Candidate>& candidates, const std::function<void()>* poll);

  // Those of the undecided pairs that may reach their cutoffs, until the next call. This is in
  // judge_tile.cpp.
  std::span<const Candidate> check_tile(const std::array<Slot, kTileRows>& slots,
                                        std::span<const tn_undecided> undecided);

  struct Tally {
    uint64_t rescored = 0;  // pairs that got the defined score
    uint64_t fetched = 0;   // rows
    uint64_t tiled = 0;     // pairs that were multiplied in tiles
  };
  // Since the last such call.
  Tally take_tally() { return std::exchange(tally_, {}); }

 private:
  struct State {
    Query query = {};
    std::optional<Hit> to_beat = {};  // as of the last offer
    double excess = 0;  // the most by which a back end's bound has been above its merit
    size_t anchor = 0;  // the number of its last tile's
    double anchor_merit = 0;
  };
  struct Handful;

  [[nodiscard]] double cutoff(size_t query) const {
    return collector_.cutoff(first_query_ + query);
  }
  State& prepared(size_t query) {
    State& state = states_[query];
    if (state.query.values == nullptr)
      state.query = collector_.scorer().prepare(queries_ + query * dim_);
    return state;
  }
  // No cutoff rules out a tie, but its id may.
  [[nodiscard]] bool is_beaten(const State& state, double bound, Slot slot) const {
    return state.to_beat &&
           collector_.better()(*state.to_beat, {collector_.scorer().grade_of_bound(bound), slot});
  }

  void admit(std::span<const Candidate>& rest, Handful& handful);
  void fetch(Handful& now, const Handful& next);
  void check(Handful& handful, RowsAhead& ahead);
  void rescore(Handful& handful, RowsAhead& ahead);
  void keep_reaching(const std::array<Slot, kTileRows>& slots, std::span<const tn_undecided> some);

  Collector& collector_;
  const Corpus& corpus_;
  size_t dim_;
  const float* queries_;
  size_t first_query_;
  bool widens_;  // the rows are not float32
  bool checks_;  // the oracle gives every row the defined score, and bounds on bits are exact
  RowCheck row_check_;
  ptrdiff_t check_credit_ = 0;
  size_t rows_to_leave_unchecked_ = 0;
  size_t last_pause_ = 0;
  std::optional<TileCheck> tile_check_;
  Scratch<float> widened_;  // the rows of a handful or a tile
  Scratch<State> states_;
  Scratch<Candidate> spare_;
  Scratch<Candidate> survivors_;
  Tally tally_;
};

}  // namespace truenear::core

// The kernel of every instruction set, given its vectors and a few operations on them.
//
// All of this is inlined into one function of the set, and so takes on its target. The set's own
// operations take vectors by reference, so that they are right even where they are not inlined.
// A `Set` has:
//
//   kKind                             how it adds up products
//   kLanes, Integers, Floats          its vectors of 32-bit values; the integers are unsigned
//   kMostQueries, Tile<kQueries>      the sums that it keeps in registers, such as a DotTile
//   fill(lanes, value)                which GCC does lane by lane outside the target
//   widen(sums, multiplier)           for 16-bit lanes: adds each row's two, times the multiplier
//   add_product(sums, values, factor) sums += values * factor, in floats
//   reaching(margins, threshold)      a bit for each of a panel's rows that reaches it
//   any_reaches(margins, threshold)   whether there is such a row
//
// The list is taken a *window* of 64 pairs at a time, whose sums stay in the first-level cache. All
// of a window is multiplied, then tested, then packed: in one loop, each step would wait for the
// long chain of the one before.
#pragma once

#include <algorithm>
#include <bit>
#include <span>

#include "base/sizes.hpp"
#include "cpu/tiles/pair_tile.hpp"

namespace truenear::cpu::tiles {

inline constexpr size_t kCacheLine = 64;

template <size_t kBytes>
TRUENEAR_INLINE void prefetch(const void* start) {
  repeat<kBytes / kCacheLine>([=](auto line) TRUENEAR_INLINED {
    __builtin_prefetch(static_cast<const char*>(start) + line * kCacheLine);
  });
}

// A *run* is the window's pairs of one visit. They share the loading of its codes.
template <class Set>
class Window {
 public:
  static constexpr size_t kMostPairs = 64;

  TRUENEAR_INLINE Window(const Leg& leg, const PairList& list, size_t first)
      : leg_(leg),
        list_(list),
        pairs_(list.pairs + first),
        count_(std::min(kMostPairs, list.count - first)) {
    const Pair* const end = pairs_ + count_;
    for (const Pair* pair = pairs_; pair != end; ++run_count_) {
      const uint16_t visit = pair->visit;
      const Panel& panel = list.visits[visit].panel;
      runs_[run_count_] = {pair, &list.visits[visit], panel.tails(leg.end[-1], leg.is_last)};
      prefetch<sizeof(ScalesAndBiases)>(&panel.terms());
      prefetch<kPanelRows * sizeof(float)>(runs_[run_count_].tails);
      pair = visit == end[-1].visit ? end : pair + 1;
      while (pair != end && pair->visit == visit) ++pair;
    }
    runs_[run_count_].first = end;
  }

  TRUENEAR_INLINE void multiply() {
    for (const Stage* stage = leg_.first; stage != leg_.end;) {
      stage = stage->first_step == 0 ? multiply_from<true>(stage) : multiply_from<false>(stage);
    }
  }

  // A bit for each pair that stays.
  [[nodiscard]] TRUENEAR_INLINE uint64_t test() const {
    uint8_t stays[kMostPairs] = {};
    uint8_t* verdict = stays;
    for (size_t index = 0; index < run_count_; ++index) {
      const Run& run = runs_[index];
      const Pair* const end = runs_[index + 1].first;
      const Rows rows{run.visit->panel.terms(), run.tails, run.visit->eligible};
      if (rows.eligible != UINT32_MAX) {
        for (const Pair* pair = run.first; pair != end; ++pair)
          *verdict++ = test<true>(rows, *pair);
      } else if (run.first + 1 == end) {
        // Apart from the loop, which first loads the rows' terms into registers.
        *verdict++ = test<false>(rows, *run.first);
      } else {
        for (const Pair* pair = run.first; pair != end; ++pair)
          *verdict++ = test<false>(rows, *pair);
      }
    }
    uint64_t bits = 0;
    for (size_t index = 0; index < count_; index += 8) {
      uint64_t bytes = 0;
      std::memcpy(&bytes, stays + index, sizeof(bytes));
      // The product gathers the lowest bit of each byte in the top one.
      bits |= (bytes * 0x0102040810204080U >> 56U) << index;
    }
    return bits;
  }

 private:
  // Each run fetches the codes of the one that comes this many later.
  static constexpr size_t kLead = 4;
  // With no more pairs than this to a panel, the work waits for memory.
  static constexpr size_t kMostStreamedPairs = 2;

  struct Run {
    const Pair* first;
    const Visit* visit;
    const float* tails;
  };

  struct Rows {
    const ScalesAndBiases& terms;
    const float* tails;
    uint32_t eligible;
  };

  // Returns the stage after those that it did.
  template <bool kIsFirst>
  TRUENEAR_INLINE const Stage* multiply_from(const Stage* stage) {
    if (count_ <= kMostStreamedPairs * run_count_) {
      if (const Stage* next = multiply_streams(stage); next != stage) return next;
    }
    if (stage->steps == kNarrowSteps) return multiply_runs<kNarrowSteps, kIsFirst>(stage);
    if (stage->steps == kStageSteps) return multiply_runs<kStageSteps, kIsFirst>(stage);
    return multiply_runs<0, kIsFirst>(stage);
  }

  // Takes several stages of each pair side by side or, where the panels lie one after another, one
  // stage of pairs that are far apart. Returns the stage after those that it did.
  TRUENEAR_INLINE const Stage* multiply_streams(const Stage* stage) {
    const bool is_by_stage = leg_.end - stage >= static_cast<ptrdiff_t>(kStreams) &&
                             std::all_of(stage + 1, stage + kStreams, [=](const Stage& next) {
                               return next.steps == stage->steps;
                             });
    const size_t visits = pairs_[count_ - 1].visit + size_t{1} - pairs_->visit;
    // Narrow stages are the early ones of a layout, which mostly come from the cache.
    const bool is_by_pair =
        stage->steps > kNarrowSteps && count_ % kStreams == 0 && 8 * visits <= 9 * run_count_;
    if (!is_by_stage && !is_by_pair) return stage;
    const size_t rounds = is_by_stage ? count_ : count_ / kStreams;
    for (const Pair* first = pairs_; first != pairs_ + rounds; ++first) {
      PairTile<Set, 1>::multiply_side_by_side(
          stage->steps, list_.sums, [&](size_t index) TRUENEAR_INLINED {
            const Pair* pair = is_by_stage ? first : first + index * rounds;
            const Stage& own = is_by_stage ? stage[index] : *stage;
            return Stream{pair, leg_.words + own.query_at,
                          list_.visits[pair->visit].panel.codes(own), own.first_step == 0};
          });
    }
    return stage + (is_by_stage ? kStreams : 1);
  }

  // The panel of a run that follows the window's. After the list's last, the band's next is the
  // likeliest to be wanted.
  [[nodiscard]] TRUENEAR_INLINE Panel panel_after(size_t distance) const {
    const size_t index = static_cast<size_t>(pairs_ - list_.pairs) + count_ + distance;
    Panel panel = list_.visits[list_.pairs[std::min(index, list_.count - 1)].visit].panel;
    if (index >= list_.count && run_count_ != count_)
      panel.place = std::min(panel.place + 1, panel.band_panels - 1);
    return panel;
  }

  template <size_t kSteps, bool kIsFirst>
  TRUENEAR_INLINE const Stage* multiply_runs(const Stage* own) {
    const Stage stage = *own;
    const Stage* const next = own + 1;
    const size_t lead = std::min(kLead, run_count_);
    const uint8_t* codes[kMostPairs + kLead];
    for (size_t index = 0; index < run_count_; ++index)
      codes[index] = runs_[index].visit->panel.codes(stage);
    for (size_t index = 0; index < lead; ++index) {
      codes[run_count_ + index] = next != leg_.end ? runs_[index].visit->panel.codes(*next)
                                                   : panel_after(index).codes(*leg_.first);
    }
    const uint32_t* words = leg_.words + stage.query_at;
    for (size_t index = 0; index < run_count_; ++index) {
      const Run& run = runs_[index];
      const auto count = static_cast<size_t>(runs_[index + 1].first - run.first);
      if (kSteps != 0 && count == 1) {
        prefetch<kSteps * kStepBytes>(codes[index + lead]);
        PairTile<Set, 1>(words, list_.sums, run.first)
            .template multiply<kSteps, kIsFirst>(kSteps, codes[index]);
        continue;
      }
      const auto halvings = std::bit_width(core::divide_up(count, Set::kMostQueries)) - 1;
      Lookahead ahead{codes[index + lead], std::max(kCacheLine, stage.bytes() >> halvings),
                      codes[index + lead] + stage.bytes()};
      multiply_tiles<Set::kMostQueries, kSteps, kIsFirst>(stage.steps, codes[index], words,
                                                          run.first, run.first + count, ahead);
    }
    return next;
  }

  // Spreads the fetching of a stage over a run's tiles.
  struct Lookahead {
    const uint8_t* next;
    size_t share;
    const uint8_t* end;

    TRUENEAR_INLINE void advance() {
      if (__builtin_expect(next >= end, 1)) return;
#pragma GCC unroll 1
      for (const uint8_t* stop = std::min(end, next + share); next < stop; next += kCacheLine)
        __builtin_prefetch(next);
    }
  };

  // In tiles of kQueries, and then one of the rest.
  template <size_t kQueries, size_t kSteps, bool kIsFirst>
  TRUENEAR_INLINE void multiply_tiles(size_t steps, const uint8_t* rows, const uint32_t* words,
                                      const Pair* pairs, const Pair* end, Lookahead& ahead) {
    for (; end - pairs >= static_cast<ptrdiff_t>(kQueries); pairs += kQueries) {
      ahead.advance();
      PairTile<Set, kQueries>(words, list_.sums, pairs)
          .template multiply<kSteps, kIsFirst>(steps, rows);
    }
    if constexpr (kQueries > 1) {
      if (pairs != end)
        multiply_tiles<kQueries - 1, kSteps, kIsFirst>(steps, rows, words, pairs, end, ahead);
    }
  }

  template <bool kIsMasked>
  [[nodiscard]] TRUENEAR_INLINE bool test(const Rows& rows, const Pair& pair) const {
    const uint32_t* words = leg_.words + pair.words;
    typename Set::Floats margins[kPanelRows / Set::kLanes];
    find_margins<Set>(words, tail_word_, pair.allowance, list_.sums[pair.sums], rows.terms,
                      rows.tails, margins);
    const float threshold = reinterpret_cast<const AliasedFloat*>(words)[kThresholdWord];
    if constexpr (kIsMasked) return (Set::reaching(margins, threshold) & rows.eligible) != 0;
    return Set::any_reaches(margins, threshold);
  }

  const Leg& leg_;
  const PairList& list_;
  const Pair* pairs_;
  size_t count_;
  size_t tail_word_ = leg_.end[-1].query_at + kTailWord;
  size_t run_count_ = 0;
  Run runs_[kMostPairs + 1];
};

// The leg and the list are copies, which no store to the sums can change.
template <class Set>
TRUENEAR_INLINE size_t advance(const Leg leg, const PairList list) {
  Pair* kept = list.pairs;
  for (size_t first = 0; first < list.count; first += Window<Set>::kMostPairs) {
    Window<Set> window(leg, list, first);
    window.multiply();
    for (uint64_t bits = window.test(); bits != 0; bits &= bits - 1) {
      *kept++ = list.pairs[first + static_cast<size_t>(std::countr_zero(bits))];
    }
  }
  return static_cast<size_t>(kept - list.pairs);
}

}  // namespace truenear::cpu::tiles

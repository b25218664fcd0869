// The arithmetic on one panel and a few of its pairs. tiles/scan.hpp says what a `Set` has.
#pragma once

#include "cpu/tiles/dot_tile.hpp"

namespace truenear::cpu::tiles {

using AliasedFloat [[gnu::may_alias]] = float;

// Memory serves several streams of reads faster than one, so a lone pair takes this many stages
// side by side.
inline constexpr size_t kStreams = 4;

// One stage, or for 32-bit lanes several that have one multiplier.
struct Span {
  const Stage* first;
  const Stage* end;
};

// `words` are those of query 0 for the span's first stage.
template <class Set, size_t kQueries>
class PairTile {
 public:
  using Tile = typename Set::template Tile<kQueries>;
  using Integers = typename Set::Integers;

  TRUENEAR_INLINE PairTile(const uint32_t* words, Sums* sums, const Pair* pairs) {
    repeat<kQueries>([&](auto query) TRUENEAR_INLINED {
      words_[query] = words + pairs[query].words;
      sums_[query] = sums + pairs[query].sums;
    });
  }

  // kSteps is that of the span's one stage, whose codes are at `rows`; or 0 for any span.
  template <size_t kSteps, bool kIsFirst>
  TRUENEAR_INLINE void multiply(const Span& span, const Panel& panel, const uint8_t* rows) {
#pragma GCC unroll 1
    for (size_t row = 0; row < kPanelRows; row += Tile::kRows) {
      Tile tile;
      if constexpr (kSteps != 0) {
        start(tile, 0);
        repeat<kSteps / 2>([&](auto half) TRUENEAR_INLINED {
          tile.add(rows + row * kStepDims + 2 * half * kStepBytes, words_,
                   kQueryStageWords + 2 * half);
        });
      } else {
        add_any(tile, span, panel, row);
      }
      fold<kIsFirst>(tile, 0, row);
    }
  }

  template <bool kIsFirst>
  TRUENEAR_INLINE void multiply_side_by_side(const Stage* stages, const Panel& panel) {
    constexpr size_t kStageWords = kQueryStageWords + kStageSteps;
#pragma GCC unroll 1
    for (size_t row = 0; row < kPanelRows; row += Tile::kRows) {
      Tile tiles[kStreams];
      const uint8_t* rows[kStreams];
#pragma GCC unroll 4
      for (size_t stream = 0; stream < kStreams; ++stream) {
        start(tiles[stream], stream * kStageWords);
        rows[stream] = panel.codes(stages[stream]) + row * kStepDims;
      }
#pragma GCC unroll 1
      for (size_t step = 0; step < kStageSteps; step += 2) {
#pragma GCC unroll 4
        for (size_t stream = 0; stream < kStreams; ++stream) {
          tiles[stream].add(rows[stream] + step * kStepBytes, words_,
                            stream * kStageWords + kQueryStageWords + step);
        }
      }
      fold<kIsFirst>(tiles[0], 0, row);
#pragma GCC unroll 4
      for (size_t stream = 1; stream < kStreams; ++stream)
        fold<false>(tiles[stream], stream * kStageWords, row);
    }
  }

 private:
  TRUENEAR_INLINE void start(Tile& tile, size_t word) const {
    uint32_t starts[kQueries];
    repeat<kQueries>([&](auto query) TRUENEAR_INLINED { starts[query] = words_[query][word]; });
    tile.start(starts);
  }

  TRUENEAR_INLINE void add_any(Tile& tile, const Span& span, const Panel& panel, size_t row) const {
    uint32_t starts[kQueries] = {};
    for (const Stage* stage = span.first; stage != span.end; ++stage) {
#pragma GCC unroll 8
      for (size_t query = 0; query < kQueries; ++query) {
        starts[query] += words_[query][stage->query_at - span.first->query_at];
      }
    }
    tile.start(starts);
    for (const Stage* stage = span.first; stage != span.end; ++stage) {
      const uint8_t* rows = panel.codes(*stage) + row * kStepDims;
      const size_t word = stage->query_at - span.first->query_at + kQueryStageWords;
#pragma GCC unroll 1
      for (size_t step = 0; step < stage->steps; step += 2) {
        tile.add(rows + step * kStepBytes, words_, word + step);
      }
    }
  }

  // Adds the tile, whose stage is at this word, to the pairs' sums.
  template <bool kIsFirst>
  TRUENEAR_INLINE void fold(const Tile& tile, size_t word, size_t first_row) {
    repeat<kQueries>([&](auto query) TRUENEAR_INLINED {
      Integers multiplier;
      Set::fill(multiplier, words_[query][word + kMultiplierWord]);
      // Unlike memcpy, this tells the compiler that no pointer or size changes.
      auto* totals = reinterpret_cast<Integers*>(sums_[query]->rows + first_row);
      repeat<Tile::kRows / Set::kLanes>([&](auto vector) TRUENEAR_INLINED {
        Integers sum;
        tile.get(sum, query, vector);
        if constexpr (Set::kKind == Lanes::k16Bit) {
          Set::widen(sum, multiplier);
        } else {
          sum *= multiplier;
        }
        totals[vector] = kIsFirst ? sum : sum + totals[vector];
      });
    });
  }

  const uint32_t* words_[kQueries];
  Sums* sums_[kQueries];
};

// The pair's margin for each of the panel's rows.
template <class Set>
TRUENEAR_INLINE void find_margins(const uint32_t* words, size_t tail_word, float allowance,
                                  const Sums& sums, const ScalesAndBiases& rows, const float* tails,
                                  typename Set::Floats (&margins)[kPanelRows / Set::kLanes]) {
  using Floats = typename Set::Floats;
  using Signed = decltype(Floats{} < Floats{});
  const auto* terms = reinterpret_cast<const AliasedFloat*>(words);
  repeat<kPanelRows / Set::kLanes>([&](auto vector) TRUENEAR_INLINED {
    constexpr size_t kRow = vector * Set::kLanes;
    Floats& margin = margins[vector];
    Signed sum;
    Floats term;
    Set::fill(margin, allowance);
    load_lanes(term, rows.bias + kRow);
    Set::add_product(margin, term, terms[kWeightWord]);
    load_lanes(term, tails + kRow);
    Set::add_product(margin, term, terms[tail_word]);
    load_lanes(sum, sums.rows + kRow);
    load_lanes(term, rows.scale + kRow);
    Set::add_product(margin, __builtin_convertvector(sum, Floats) * term, terms[kScaleWord]);
  });
}

}  // namespace truenear::cpu::tiles

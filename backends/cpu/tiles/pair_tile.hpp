// The arithmetic on one panel and a few of its pairs. tiles/scan.hpp says what a `Set` has.
#pragma once

#include "cpu/tiles/dot_tile.hpp"

namespace truenear::cpu::tiles {

using AliasedFloat [[gnu::may_alias]] = float;

// Memory serves several streams of reads faster than one, so lone pairs go this many side by side.
inline constexpr size_t kStreams = 4;

// One stage of one pair.
struct Stream {
  const Pair* pair;
  const uint32_t* words;  // of query 0, for the stage
  const uint8_t* rows;
  bool is_first;
};

// `words` are those of query 0 for the stage.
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

  // A stage whose codes are at `rows`. kSteps is its number of steps, or 0 for any.
  template <size_t kSteps, bool kIsFirst>
  TRUENEAR_INLINE void multiply(size_t steps, const uint8_t* rows) {
#pragma GCC unroll 1
    for (size_t row = 0; row < kPanelRows; row += Tile::kRows) {
      Tile tile;
      start(tile);
      const auto add = [&](size_t step) TRUENEAR_INLINED {
        tile.add(rows + row * kStepDims + step * kStepBytes, words_, kQueryStageWords + step);
      };
      if constexpr (kSteps != 0) {
        repeat<kSteps / 2>([&](auto half) TRUENEAR_INLINED { add(2 * half); });
      } else {
#pragma GCC unroll 1
        for (size_t step = 0; step < steps; step += 2) add(step);
      }
      fold<kIsFirst>(tile, row);
    }
  }

  // stream_at(i) gives each of kStreams stages of `steps` steps, as a Stream.
  template <class StreamAt>
  TRUENEAR_INLINE static void multiply_side_by_side(size_t steps, Sums* sums,
                                                    const StreamAt& stream_at) {
    static_assert(kStreams == 4);
    const Stream streams[] = {stream_at(0), stream_at(1), stream_at(2), stream_at(3)};
    const auto tile_of = [&](size_t index) TRUENEAR_INLINED {
      return PairTile(streams[index].words, sums, streams[index].pair);
    };
    PairTile pairs[] = {tile_of(0), tile_of(1), tile_of(2), tile_of(3)};
#pragma GCC unroll 1
    for (size_t row = 0; row < kPanelRows; row += Tile::kRows) {
      Tile tiles[kStreams];
      repeat<kStreams>([&](auto index) TRUENEAR_INLINED { pairs[index].start(tiles[index]); });
#pragma GCC unroll 1
      for (size_t step = 0; step < steps; step += 2) {
        repeat<kStreams>([&](auto index) TRUENEAR_INLINED {
          tiles[index].add(streams[index].rows + row * kStepDims + step * kStepBytes,
                           pairs[index].words_, kQueryStageWords + step);
        });
      }
      repeat<kStreams>([&](auto index) TRUENEAR_INLINED {
        streams[index].is_first ? pairs[index].template fold<true>(tiles[index], row)
                                : pairs[index].template fold<false>(tiles[index], row);
      });
    }
  }

 private:
  TRUENEAR_INLINE void start(Tile& tile) const {
    uint32_t starts[kQueries];
    repeat<kQueries>([&](auto query)
                         TRUENEAR_INLINED { starts[query] = words_[query][kStartWord]; });
    tile.start(starts);
  }

  // Adds the tile to the pairs' sums.
  template <bool kIsFirst>
  TRUENEAR_INLINE void fold(const Tile& tile, size_t first_row) {
    repeat<kQueries>([&](auto query) TRUENEAR_INLINED {
      Integers multiplier;
      Set::fill(multiplier, words_[query][kMultiplierWord]);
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

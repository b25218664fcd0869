#include "search/float_check.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/bits.hpp"
#include "base/sizes.hpp"
#include "base/vectorised.hpp"

namespace truenear::core {
namespace {

// Room for float64 rounding and for float32 underflow; docs/exactness.md adds up what they cover.
constexpr double kDoubleSlack = 0x1p-33;
constexpr double kUnderflowSlack = 0x1p-132;
// Under this squared length, underflow could spoil a cosine.
constexpr double kSmallestSquare = 0x1p-80;

// Nor is a cosine bounded if its row's squared length could be off by over this share.
constexpr double kLargestDoubt = 0x1p-6;

constexpr size_t kChains = 4;
constexpr size_t kRowsAtOnce = 4;

using FourFloats = float __attribute__((vector_size(16)));

// For a sum none of whose terms passes through more than this many additions, which is under 2^14.
double rounding_after(size_t additions) {
  return 1.01 * 0x1p-24 * static_cast<double>(additions + 4);
}

// Lane i of the result is the sum of the lanes of four[i], by three additions.
TRUENEAR_INLINE FourFloats totals(const Floats (&four)[4]) {
  const auto add_pairs = [](Floats& out, const Floats& left, const Floats& right) TRUENEAR_INLINED {
    out = __builtin_shufflevector(left, right, 0, 2, 8, 10, 4, 6, 12, 14) +
          __builtin_shufflevector(left, right, 1, 3, 9, 11, 5, 7, 13, 15);
  };
  Floats first;
  Floats second;
  add_pairs(first, four[0], four[1]);
  add_pairs(second, four[2], four[3]);
  add_pairs(first, first, second);
  return __builtin_shufflevector(first, first, 0, 1, 2, 3) +
         __builtin_shufflevector(first, first, 4, 5, 6, 7);
}

// Up to four sums over the dimensions of some vectors, each in a lane of the result.
// add(sums, values, at) adds eight terms to each sum, given each vector's values from `at` on. A
// term passes through at most dim / 32 + 9 additions.
template <size_t kSums, size_t kVectors, class Add>
TRUENEAR_INLINE FourFloats sum_terms(const std::array<const float*, kVectors>& vectors, size_t dim,
                                     const float* next_row, const Add& add) {
  Floats sums[kChains][kSums] = {};
  const auto add_at = [&](Floats(&chain)[kSums], size_t at) TRUENEAR_INLINED {
    Floats values[kVectors];
#pragma GCC unroll 3
    for (size_t index = 0; index < kVectors; ++index)
      values[index] = floats_at(vectors[index] + at);
    add(chain, values, at);
  };
  size_t start = 0;
  for (; start + kChains * kFloatLanes <= dim; start += kChains * kFloatLanes) {
    __builtin_prefetch(next_row + start);
    __builtin_prefetch(next_row + start + 2 * kFloatLanes);
#pragma GCC unroll 4
    for (size_t chain = 0; chain < kChains; ++chain)
      add_at(sums[chain], start + chain * kFloatLanes);
  }
  __builtin_prefetch(next_row + start);
  __builtin_prefetch(next_row + dim - 1);
  for (; start + kFloatLanes <= dim; start += kFloatLanes) add_at(sums[0], start);
  if (start != dim) {
    Floats rests[kVectors] = {};
    for (size_t index = 0; index < kVectors; ++index)
      std::memcpy(&rests[index], vectors[index] + start, (dim - start) * sizeof(float));
    add(sums[1], rests, start);
  }
  Floats joined[4] = {};
#pragma GCC unroll 4
  for (size_t sum = 0; sum < kSums; ++sum)
    joined[sum] = (sums[0][sum] + sums[1][sum]) + (sums[2][sum] + sums[3][sum]);
  return totals(joined);
}

// For pairings of one row: their squared distances, or their products and the row's square.
template <bool kIsDistance, size_t kCount>
TRUENEAR_INLINE void sum_row(std::span<Pairing, kCount> some, size_t dim, const float* next_row) {
  std::array<const float*, kCount + 1> vectors;
  for (size_t index = 0; index < kCount; ++index) vectors[index] = some[index].query.values;
  vectors[kCount] = some[0].row;
  const auto add = [](auto& sums, const auto& values, size_t) TRUENEAR_INLINED {
    const Floats& row = values[kCount];
#pragma GCC unroll 2
    for (size_t index = 0; index < kCount; ++index)
      sums[index] +=
          kIsDistance ? (values[index] - row) * (values[index] - row) : values[index] * row;
    if (!kIsDistance) sums[kCount] += row * row;
  };
  const FourFloats sums = sum_terms<kCount + 1>(vectors, dim, next_row, add);
  for (size_t index = 0; index < kCount; ++index) {
    some[index].value = sums[index];
    some[index].row_square = sums[kCount];
  }
}

template <bool kIsDistance>
void sum_rows(Isa isa, std::span<Pairing> pairings, size_t dim, RowsAhead& ahead) {
  vectorised(isa, [=, &ahead] {
    by_ones_and_twos(pairings, ahead, [=](auto some, const float* next_row) TRUENEAR_INLINED {
      sum_row<kIsDistance>(some, dim, next_row);
    });
  });
}

float square_of(Isa isa, const float* row, size_t dim) {
  return vectorised(isa, [=] {
    return sum_terms<1>(std::array{row}, dim, row,
                        [](auto& sums, const auto& values, size_t)
                            TRUENEAR_INLINED { sums[0] += values[0] * values[0]; });
  })[0];
}

// Writes row - anchor in whole vectors, and returns its product with the anchor, and its square.
FourFloats subtract(Isa isa, const float* row, const float* anchor, size_t dim, float* out) {
  return vectorised(isa, [=] {
    return sum_terms<2>(std::array{row, anchor}, dim, row,
                        [=](auto& sums, const auto& values, size_t at) TRUENEAR_INLINED {
                          const Floats difference = values[0] - values[1];
                          store(out + at, difference);
                          sums[0] += difference * values[1];
                          sums[1] += difference * difference;
                        });
  });
}

// Four rows by three queries, with lanes along the dimensions, so that nothing is transposed. A
// term passes through at most width / 8 + 3 additions.
TRUENEAR_INLINE void multiply(const float* rows, size_t stride,
                              const float* const (&queries)[TileCheck::kQueriesAtOnce],
                              size_t width, float (&products)[TileCheck::kQueriesAtOnce][kTileRows],
                              size_t first_row) {
  Floats sums[TileCheck::kQueriesAtOnce][kRowsAtOnce] = {};
  for (size_t start = 0; start < width; start += kFloatLanes) {
    Floats factors[TileCheck::kQueriesAtOnce];
#pragma GCC unroll 3
    for (size_t query = 0; query < TileCheck::kQueriesAtOnce; ++query)
      factors[query] = floats_at(queries[query] + start);
#pragma GCC unroll 4
    for (size_t row = 0; row < kRowsAtOnce; ++row) {
      const Floats values = floats_at(rows + row * stride + start);
#pragma GCC unroll 3
      for (size_t query = 0; query < TileCheck::kQueriesAtOnce; ++query)
        sums[query][row] += values * factors[query];
    }
  }
#pragma GCC unroll 3
  for (size_t query = 0; query < TileCheck::kQueriesAtOnce; ++query) {
    const FourFloats four = totals(sums[query]);
    std::memcpy(&products[query][first_row], &four, sizeof(four));
  }
}

}  // namespace

RowCheck::RowCheck(tn_metric metric, size_t dim, Isa isa)
    : metric_(metric),
      dim_(dim),
      isa_(isa),
      rounding_(rounding_after(dim / (kChains * kFloatLanes) + 9)) {}

void RowCheck::write_bounds(std::span<Pairing> pairings, RowsAhead& ahead) const {
  (is_distance(metric_) ? sum_rows<true> : sum_rows<false>)(isa_, pairings, dim_, ahead);
  for (Pairing& one : pairings) one.value = bound(one);
}

double RowCheck::bound(const Pairing& summed) const {
  if (is_distance(metric_)) return kUnderflowSlack - summed.value * (1 - rounding_);
  const Query& query = summed.query;
  const double product = summed.value;
  const double square = summed.row_square;
  if (metric_ == TN_METRIC_DOT) {
    return product + rounding_ * std::sqrt(query.square * (square + kUnderflowSlack)) +
           kUnderflowSlack;
  }
  if (std::min(query.square, square) < kSmallestSquare) return HUGE_VAL;
  return product / std::sqrt(query.square * square) + 1.5 * rounding_;
}

TileCheck::TileCheck(tn_metric metric, size_t dim, Isa isa)
    : metric_(metric),
      dim_(dim),
      isa_(isa),
      scorer_(metric, dim, isa),
      // An odd number keeps the vectors out of each other's cache sets.
      runs_per_vector_(divide_up(dim, kFloatLanes) | 1U),
      rounding_(rounding_after(runs_per_vector_ + 9)) {}

// With the shortest row as the anchor, no difference is over twice as long as its own row. But a
// new anchor costs each query a score, so the last one stays if it is not far worse.
void TileCheck::choose_anchor(const std::array<const float*, kTileRows>& rows, uint32_t present) {
  constexpr float kMostLonger = 4;  // these two compare squares
  constexpr float kMostFarther = 64;
  float least = HUGE_VALF;
  uint32_t shortest = 0;
  for_each_bit(present, [&](uint32_t row) {
    const float square = square_of(isa_, rows[row], dim_);
    if (square >= least) return;
    least = square;
    shortest = row;
  });
  const auto gap = [&](const float* other) {
    return subtract(isa_, other, rows[shortest], dim_, vector(shortest))[1];
  };
  bool stays = anchor_ != nullptr && anchor_length_ * anchor_length_ <= kMostLonger * least;
  const float own_gap = stays ? gap(anchor_) : 0;
  for_each_bit(present & ~(1U << shortest),
               [&](uint32_t row) { stays = stays && own_gap <= kMostFarther * gap(rows[row]); });
  if (stays) return;
  anchor_ = vector(kTileRows + kQueriesAtOnce);
  std::copy_n(rows[shortest], dim_, vector(kTileRows + kQueriesAtOnce));
  ++anchor_number_;
}

void TileCheck::load(const std::array<const float*, kTileRows>& rows, uint32_t present) {
  runs_.resize((kTileRows + kQueriesAtOnce + 1) * runs_per_vector_);
  choose_anchor(rows, present);
  const double anchor_square = scorer_.square(anchor_);
  anchor_length_ = std::sqrt(anchor_square);
  copies_ = 0;
  for_each_bit(present, [&](uint32_t row) {
    const FourFloats sums = subtract(isa_, rows[row], anchor_, dim_, vector(row));
    if (sums[1] == 0 && std::memcmp(rows[row], anchor_, dim_ * sizeof(float)) == 0)
      copies_ |= 1U << row;
    const double length = std::sqrt(sums[1] * (1 + rounding_) + kUnderflowSlack);
    const double reach = anchor_length_ + length;
    // The row's square less the anchor's, and the most by which that is off.
    const double growth = 2.0 * sums[0] + sums[1];
    const double doubt = rounding_ * length * (anchor_length_ + reach) +
                         kDoubleSlack * reach * reach + 3 * kUnderflowSlack;
    errors_[row] = rounding_ * length + kDoubleSlack * reach;
    scales_[row] = 1;
    lifts_[row] = is_distance(metric_) ? doubt - growth : 0;
    if (metric_ != TN_METRIC_COSINE) return;
    const double square = anchor_square + growth;
    const bool is_known = doubt <= kLargestDoubt * square;
    scales_[row] = is_known ? 1 / std::sqrt(square) : 0;
    lifts_[row] = is_known ? 0.51 * doubt / square : HUGE_VAL;
  });
}

void TileCheck::answer(std::span<Question> questions) {
  uint32_t multiplied = 0;
  const float* queries[kQueriesAtOnce];
  std::fill_n(queries, kQueriesAtOnce, anchor_);  // for sums that nobody asks for
  const size_t width = round_up(dim_, kFloatLanes);
  for (size_t index = 0; index < kQueriesAtOnce; ++index) {
    if (index < questions.size()) {
      multiplied |= questions[index].rows & ~copies_;
      queries[index] = questions[index].query.values;
    }
    if (width == dim_) continue;
    std::copy_n(queries[index], dim_, vector(kTileRows + index));
    queries[index] = vector(kTileRows + index);
  }
  vectorised(isa_, [&] {
    float products[kQueriesAtOnce][kTileRows] = {};
    for (size_t row = 0; row < kTileRows; row += kRowsAtOnce) {
      if ((multiplied >> row) % (1U << kRowsAtOnce) == 0) continue;
      multiply(vector(row), runs_per_vector_ * kFloatLanes, queries, width, products, row);
    }
    for (size_t index = 0; index < questions.size(); ++index) {
      Question& question = questions[index];
      const double length = std::sqrt(question.query.square);
      double factor = 1;
      double base = question.anchor_merit;
      if (is_distance(metric_)) {
        factor = 2;
        base += kDoubleSlack * question.query.square;
      } else if (metric_ == TN_METRIC_COSINE) {
        factor = 1 / length;
        base *= anchor_length_;
      }
      Bounds bounds;
      for (size_t row = 0; row < kTileRows; ++row) {
        const double product = products[index][row] + length * errors_[row] + kUnderflowSlack;
        bounds[row] = (base + factor * product) * scales_[row] + lifts_[row];
      }
      for_each_bit(copies_, [&](uint32_t row) { bounds[row] = question.anchor_merit; });
      uint64_t reaching = 0;
      for (size_t row = 0; row < kTileRows; ++row)
        reaching |= static_cast<uint64_t>(bounds[row] >= question.cutoff) << row;
      question.rows &= static_cast<uint32_t>(reaching);
      question.bounds = bounds;
    }
  });
}

}  // namespace truenear::core

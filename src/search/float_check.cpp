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

// Two sums over the dimensions, in lanes 0 and 1. add(first, second, left, right, at) adds eight
// terms to each. A term passes through at most dim / 32 + 9 additions.
template <class Add>
TRUENEAR_INLINE FourFloats sum_terms(const float* left, const float* right, size_t dim,
                                     const Add& add) {
  Floats firsts[kChains] = {};
  Floats seconds[kChains] = {};
  size_t start = 0;
  for (; start + kChains * kFloatLanes <= dim; start += kChains * kFloatLanes) {
#pragma GCC unroll 4
    for (size_t chain = 0; chain < kChains; ++chain) {
      const size_t at = start + chain * kFloatLanes;
      add(firsts[chain], seconds[chain], floats_at(left + at), floats_at(right + at), at);
    }
  }
  for (; start + kFloatLanes <= dim; start += kFloatLanes)
    add(firsts[0], seconds[0], floats_at(left + start), floats_at(right + start), start);
  if (start != dim) {
    float rests[2][kFloatLanes] = {};
    std::copy(left + start, left + dim, rests[0]);
    std::copy(right + start, right + dim, rests[1]);
    add(firsts[1], seconds[1], floats_at(rests[0]), floats_at(rests[1]), start);
  }
  return totals({(firsts[0] + firsts[1]) + (firsts[2] + firsts[3]),
                 (seconds[0] + seconds[1]) + (seconds[2] + seconds[3])});
}

// The product, and the square of the right one.
FourFloats product_and_square(Isa isa, const float* left, const float* right, size_t dim) {
  return vectorised(isa, [=] {
    return sum_terms(left, right, dim,
                     [](Floats& product, Floats& square, const Floats& one, const Floats& other,
                        size_t) TRUENEAR_INLINED {
                       product += one * other;
                       square += other * other;
                     });
  });
}

float squared_distance(Isa isa, const float* left, const float* right, size_t dim) {
  return vectorised(isa, [=] {
    return sum_terms(left, right, dim,
                     [](Floats& square, Floats&, const Floats& one, const Floats& other, size_t)
                         TRUENEAR_INLINED { square += (one - other) * (one - other); });
  })[0];
}

// Writes row - anchor in whole vectors, and returns its product with the anchor, and its square.
FourFloats subtract(Isa isa, const float* row, const float* anchor, size_t dim, float* out) {
  return vectorised(isa, [=] {
    return sum_terms(row, anchor, dim,
                     [=](Floats& product, Floats& square, const Floats& own, const Floats& base,
                         size_t at) TRUENEAR_INLINED {
                       const Floats difference = own - base;
                       store(out + at, difference);
                       product += difference * base;
                       square += difference * difference;
                     });
  });
}

// Four rows by three queries, with lanes along the dimensions, so that nothing is transposed. A
// term passes through at most width / 8 + 3 additions.
TRUENEAR_INLINE void multiply(const float* rows, const float* queries, size_t width,
                              float (&products)[TileCheck::kQueriesAtOnce][kTileRows],
                              size_t first_row) {
  Floats sums[TileCheck::kQueriesAtOnce][kRowsAtOnce] = {};
  for (size_t start = 0; start < width; start += kFloatLanes) {
    Floats factors[TileCheck::kQueriesAtOnce];
#pragma GCC unroll 3
    for (size_t query = 0; query < TileCheck::kQueriesAtOnce; ++query)
      factors[query] = floats_at(queries + query * width + start);
#pragma GCC unroll 4
    for (size_t row = 0; row < kRowsAtOnce; ++row) {
      const Floats values = floats_at(rows + row * width + start);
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

double RowCheck::bound(const Query& query, const float* row) const {
  if (is_distance(metric_))
    return kUnderflowSlack - squared_distance(isa_, query.values, row, dim_) * (1 - rounding_);
  const FourFloats sums = product_and_square(isa_, query.values, row, dim_);
  const double product = sums[0];
  const double square = sums[1];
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

void TileCheck::load(const std::array<const float*, kTileRows>& rows, uint32_t present) {
  runs_.resize((kTileRows + kQueriesAtOnce) * runs_per_vector_);
  // With the shortest row as the anchor, no difference is over twice as long as its own row.
  float least = HUGE_VALF;
  const float* shortest = nullptr;
  for_each_bit(present, [&](uint32_t row) {
    const float square = product_and_square(isa_, rows[row], rows[row], dim_)[1];
    if (square >= least) return;
    least = square;
    shortest = rows[row];
  });
  if (anchor_ == nullptr || std::memcmp(shortest, anchor_, dim_ * sizeof(float)) != 0)
    anchor_ = shortest;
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
  for (size_t index = 0; index < questions.size(); ++index) {
    multiplied |= questions[index].rows & ~copies_;
    std::copy_n(questions[index].query.values, dim_, vector(kTileRows + index));
  }
  vectorised(isa_, [&] {
    float products[kQueriesAtOnce][kTileRows] = {};
    for (size_t row = 0; row < kTileRows; row += kRowsAtOnce) {
      if ((multiplied >> row) % (1U << kRowsAtOnce) == 0) continue;
      multiply(vector(row), vector(kTileRows), runs_per_vector_ * kFloatLanes, products, row);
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

// What the float32 check and the defined score work on, a few dozen at a time.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

#include "base/inlining.hpp"

namespace truenear::core {

// With its squared length, which is worked out once for the many rows that it meets.
struct Query {
  const float* values;
  double square;
};

struct Pairing {
  Query query;
  const float* row;
  double value;       // a sum over the dimensions, and in the end a merit or a bound on it
  double row_square;  // where the metric needs it
};

// Enough of a row to hide the wait for memory; the hardware follows a longer one by itself.
inline void prefetch_row(const float* row, size_t dim) {
  constexpr size_t kFloatsPerLine = 16;
  for (size_t offset = 0; offset < std::min<size_t>(dim, 1024); offset += kFloatsPerLine) {
    __builtin_prefetch(row + offset);
  }
}

// Rows that are wanted next. Each sum fetches one of them as it goes, a cache line at a time.
class RowsAhead {
 public:
  RowsAhead() = default;
  explicit RowsAhead(std::span<const float* const> rows) : rows_(rows) {}

  [[nodiscard]] std::span<const float* const> left() const { return rows_; }
  const float* take_or(const float* at_hand) {
    if (rows_.empty()) return at_hand;
    const float* row = rows_.front();
    rows_ = rows_.subspan(1);
    return row;
  }

 private:
  std::span<const float* const> rows_;
};

// Calls sum(some, row to fetch) for one pairing, or for two that share the loading of their row.
template <class Sum>
TRUENEAR_INLINE void by_ones_and_twos(std::span<Pairing> pairings, RowsAhead& ahead,
                                      const Sum& sum) {
  while (!pairings.empty()) {
    const float* row = pairings[0].row;
    if (pairings.size() > 1 && pairings[1].row == row) {
      sum(pairings.first<2>(), ahead.take_or(row));
      pairings = pairings.subspan(2);
    } else {
      sum(pairings.first<1>(), ahead.take_or(row));
      pairings = pairings.subspan(1);
    }
  }
}

}  // namespace truenear::core

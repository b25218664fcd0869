#include "search/dense_finish.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/sizes.hpp"
#include "base/thread_pool.hpp"
#include "search/score.hpp"

namespace truenear::core {
namespace {

// A NaN marks a pair for the defined score; it passes through the arithmetic without a branch.
constexpr float kMark = std::numeric_limits<float>::quiet_NaN();
// Products of longer vectors stay far above float32's underflow.
constexpr double kLeastSquare = 0x1p-90;
// Subtracting from the squared lengths may cost a squared distance this many of its 24 bits.
constexpr float kMostCancellation = 0x1p-8F;
constexpr size_t kValuesPerTask = size_t{1} << 17;

}  // namespace

// One over the length under cosine, and the squared length for distances.
float DenseFinish::term_of(const float* vector) const {
  const double square = defined_merit(TN_METRIC_DOT, vector, vector, dim_);
  if (is_distance(metric_)) return static_cast<float>(square);
  return square < kLeastSquare ? kMark : static_cast<float>(1 / std::sqrt(square));
}

const float* DenseFinish::row_terms(const Segment& segment, const ThreadLimit& threads) const {
  if (metric_ == TN_METRIC_DOT) return nullptr;
  return segment.dense_terms().ensure(segment.size(), [&](float* terms, size_t first, size_t end) {
    const size_t per_task = divide_up(kValuesPerTask, dim_);
    const size_t tasks = divide_up(end - first, per_task);
    parallel_for(tasks, threads.at_most(tasks), [&](size_t task) {
      const size_t start = first + task * per_task;
      Scratch<float> room;
      for (size_t row = start; row < std::min(end, start + per_task); ++row) {
        terms[row] = term_of(segment.row(row).fetch(1, room));
      }
    });
  });
}

size_t DenseFinish::apply(const float* query, const Segment& segment, const float* row_terms,
                          size_t first_row, std::span<float> values) const {
  if (metric_ == TN_METRIC_DOT) return 0;
  const float query_term = term_of(query);
  const float* terms = row_terms + first_row;
  if (metric_ == TN_METRIC_COSINE) {
    for (size_t row = 0; row < values.size(); ++row) {
      values[row] = std::min(std::max(values[row] * query_term * terms[row], -1.0F), 1.0F);
    }
  } else if (is_for_bits(metric_)) {
    // Counts of bits are exact in float32.
    for (size_t row = 0; row < values.size(); ++row) {
      const float total = query_term + terms[row];
      values[row] = metric_ == TN_METRIC_HAMMING
                        ? total - 2 * values[row]
                        : static_cast<float>(jaccard_distance(values[row], total));
    }
  } else {
    for (size_t row = 0; row < values.size(); ++row) {
      const float squares = query_term + terms[row];
      const float distance = squares - 2 * values[row];
      const float least = kMostCancellation * squares + static_cast<float>(kLeastSquare);
      values[row] = distance >= least ? distance : kMark;
    }
  }
  if (metric_ == TN_METRIC_L2) {
    for (float& value : values) value = std::sqrt(value);
  }
  uint32_t marked = 0;
  for (const float value : values) marked += std::isnan(value) ? 1U : 0U;
  const Scorer scorer(metric_, dim_, Isa::kPortable);
  size_t exact = 0;
  Scratch<float> room;
  for (size_t row = 0; marked != 0 && row < values.size(); ++row) {
    if (!std::isnan(values[row]) || !segment.is_live(first_row + row)) continue;
    ++exact;
    values[row] = scorer.flip(scorer.grade_of_merit(
        defined_merit(metric_, query, segment.row(first_row + row).fetch(1, room), dim_)));
  }
  return exact;
}

}  // namespace truenear::core

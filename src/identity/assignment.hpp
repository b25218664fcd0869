#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/progress.hpp"

namespace truenear::core {

struct Option {
  uint32_t label;
  double gain;  // at least 0
};

inline constexpr size_t kUnassigned = SIZE_MAX;

struct Assignment {
  std::vector<size_t> picks;    // the place of each query's among its options, or kUnassigned
  std::vector<double> profits;  // a new option of less gain than this would change nothing
};

// Picks at most one of each query's options, no label twice, for the largest total gain. Among
// equal totals, the choice depends only on the order of queries and options and on which labels are
// equal, not on their numbers.
Assignment assign(const std::vector<std::vector<Option>>& options, Progress& progress);

}  // namespace truenear::core

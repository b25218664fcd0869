#pragma once

#include <optional>
#include <vector>

#include "search/collector.hpp"
#include "search/filter.hpp"

namespace truenear::core {

// What a row finds among the other rows.
struct Trial {
  Slot slot;
  std::optional<Hit> own;  // the best of its label
  Hit other;               // the best of any other label
};

// For each eligible row, in order. They are all labelled, with at least two labels between them.
std::vector<Trial> leave_each_out(const Corpus& corpus, const Eligible& eligible,
                                  Progress& progress);

}  // namespace truenear::core

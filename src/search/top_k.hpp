#pragma once

#include "search/sweep.hpp"

namespace truenear::core {

// Like a sweep with a TopKCollector of depth k, which is at most the number of eligible rows.
SweepStats sweep_top_k(const Corpus& corpus, const Queries& queries, const Eligible& eligible,
                       size_t k, Progress& progress, const HitSink& sink);

}  // namespace truenear::core

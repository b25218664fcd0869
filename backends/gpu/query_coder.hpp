#pragma once

#include <span>
#include <vector>

#include "cpu/basis.hpp"
#include "cpu/session.hpp"

namespace truenear::gpu {

// Writes query_words(dim) words for each query in the first basis, then for each in the next.
// Returns each query's base: one number for all the bases, which a margin is added to for a bound.
std::vector<double> code_queries(const cpu::Session& session,
                                 std::span<const cpu::Basis* const> bases, const float* queries,
                                 size_t count, size_t threads, uint32_t* words);

}  // namespace truenear::gpu

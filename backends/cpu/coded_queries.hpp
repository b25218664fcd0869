#pragma once

#include <bit>

#include "base/scratch.hpp"
#include "cpu/basis.hpp"
#include "cpu/query_ball.hpp"
#include "cpu/session.hpp"

namespace truenear::cpu {

// A query's side of the bound of a neighbourhood, and of the product with its centre.
struct QueryHead {
  float values[kHeadDims];
  float square;        // of those
  float tail;          // the length of the rest
  float factor;        // of products with it: 2 for distances, and otherwise 1
  float height;        // its own share of a merit, beside its distance from the row
  float extra_weight;  // over the usual one
  float centre_slack;  // these two for each unit of a neighbourhood's reach
  float weight_slack;
};

// A scanner's queries in one basis.
struct CodedQueries {
  static constexpr size_t kBallQueries = 32;

  CodedQueries(const Session& session, const Basis& coordinates, const float* queries,
               size_t count);

  [[nodiscard]] size_t words_of(size_t query) const { return query * basis->stages.query_words(); }
  [[nodiscard]] uint32_t query_of(const Pair& pair) const {
    return pair.words / static_cast<uint32_t>(basis->stages.query_words());
  }

  // The least margin that reaches the query's cutoff.
  [[nodiscard]] float threshold(size_t query) const {
    return std::bit_cast<float>(words[words_of(query) + kThresholdWord]);
  }
  void take_cutoff(size_t query, double cutoff) {
    words[words_of(query) + kThresholdWord] =
        std::bit_cast<uint32_t>(codes::least_margin(terms[query], cutoff));
  }
  // With no cutoffs, a kernel drops nothing.
  void take_cutoffs(const double* cutoffs) {
    for (size_t query = 0; query < terms.size(); ++query)
      take_cutoff(query, cutoffs != nullptr ? cutoffs[query] : -HUGE_VAL);
  }

  // Whether none of that run of queries can reach any of these panels.
  [[nodiscard]] bool are_all_far(size_t ball, const Neighbourhoods& around, core::Isa isa) const;

  [[nodiscard]] Leg leg(size_t first, size_t end) const {
    const Stages& stages = basis->stages;
    return {.first = &stages[first],
            .end = &stages[end - 1] + 1,
            .is_last = end == stages.size(),
            .words = words.data()};
  }

  const Basis* basis;
  core::Scratch<uint32_t> words;
  core::Scratch<codes::QueryTerms> terms;
  core::Scratch<QueryHead> heads;  // with a fitted basis
  core::Scratch<QueryBall> balls;  // of each whole run of those
};

}  // namespace truenear::cpu

// The work on panels' summaries, which comes before any code is read.
#pragma once

#include <array>

#include "base/scratch.hpp"
#include "cpu/coded_queries.hpp"
#include "cpu/pair_buffer.hpp"
#include "cpu/segment.hpp"

namespace truenear::cpu {

using PerPanel = std::array<float, kSummaryLanes>;

// The outcome of screening the eight panels of one summary.
struct Screening {
  static constexpr size_t kWordBits = 32;

  explicit Screening(size_t query_count)
      : allowances(query_count), passing(core::divide_up(query_count, kWordBits)) {}

  core::Scratch<PerPanel> allowances;  // for each query
  // For each panel, a bit for each query whose threshold one of its rows may reach.
  core::Scratch<std::array<uint32_t, kSummaryLanes>> passing;
};

// `panel` is any of the eight.
void screen(const Session& session, const Segment& segment, size_t panel,
            const CodedQueries& queries, Screening& out);

// The merit that a row of each neighbourhood can be expected to have, less the query's base. The
// result for query `first + i` goes to expected[i * stride].
void expect(const Session& session, const Neighbourhoods& around, const CodedQueries& queries,
            size_t first, size_t count, PerPanel* expected, size_t stride);

// The same for each row of each of one query's pairs, by the stages so far; minus infinity for the
// rows that are not eligible.
void estimate_merits(const Session& session, const PairBuffer& buffer,
                     const codes::QueryTerms& terms, float* merits);

// The margin of each row of every `stride`-th pair, all of one query: the bound on its merit, less
// the query's base, once the sums cover all the stages. It is minus infinity if the row is not
// eligible.
void find_margins(const Session& session, const PairBuffer& buffer, std::span<const Pair> pairs,
                  size_t stride, const CodedQueries& queries, size_t query, float* margins);

// Those of a panel's rows that need a higher threshold than the query's.
struct StricterRows {
  uint32_t rows = 0;
  float threshold = 0;
};

// The same for one pair. Returns a bit for each eligible row that reaches its threshold.
uint32_t find_reaching(const Session& session, const PairBuffer& buffer, const Pair& pair,
                       const CodedQueries& queries, size_t query, StricterRows stricter,
                       float* margins);

}  // namespace truenear::cpu

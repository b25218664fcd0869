// The work on panels' summaries, which comes before any code is read.
#pragma once

#include <array>
#include <vector>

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

  std::vector<PerPanel> allowances;  // for each query
  // For each panel, a bit for each query whose threshold one of its rows may reach.
  std::vector<std::array<uint32_t, kSummaryLanes>> passing;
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
// Returns the highest.
float find_margins(const Session& session, const PairBuffer& buffer, std::span<const Pair> pairs,
                   size_t stride, const CodedQueries& queries, size_t query, float* margins);

}  // namespace truenear::cpu

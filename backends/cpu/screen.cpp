#include "cpu/screen.hpp"

#include <cmath>
#include <cstring>

#include "base/floats.hpp"
#include "base/vectorised.hpp"

namespace truenear::cpu {
namespace {

using core::FloatBits, core::Floats, core::floats_at, core::kFloatLanes, core::raise_to,
    core::store;

static_assert(kSummaryLanes == kFloatLanes && Screening::kWordBits == CodedQueries::kBallQueries);

template <size_t kCount>
TRUENEAR_INLINE void multiply_centres(const Neighbourhoods& around, const QueryHead* heads,
                                      PerPanel* products, size_t stride) {
  constexpr size_t kChains = kCount == 1 ? 4 : 2;
  Floats sums[kCount][kChains] = {};
#pragma GCC unroll 32
  for (size_t column = 0; column < kHeadDims; ++column) {
    const Floats centres = floats_at(around.centre[column]);
#pragma GCC unroll 4
    for (size_t query = 0; query < kCount; ++query) {
      sums[query][column % kChains] += centres * heads[query].values[column];
    }
  }
#pragma GCC unroll 4
  for (size_t query = 0; query < kCount; ++query) {
#pragma GCC unroll 4
    for (size_t chain = 1; chain < kChains; ++chain) sums[query][0] += sums[query][chain];
    store(products[query * stride].data(), sums[query][0]);
  }
}

TRUENEAR_INLINE void multiply_centres(const Neighbourhoods& around, const QueryHead* heads,
                                      size_t count, PerPanel* products, size_t stride) {
  size_t query = 0;
  for (; query + 4 <= count; query += 4) {
    multiply_centres<4>(around, heads + query, products + query * stride, stride);
  }
  for (; query < count; ++query) {
    multiply_centres<1>(around, heads + query, products + query * stride, stride);
  }
}

// Every metric's merit is a share of the query's, a share of the row's, and a multiple of their
// squared distance. That is at least the head's from the ball around the centre, and the gap
// between the lengths of the tails.
TRUENEAR_INLINE void bound_neighbourhoods(const Neighbourhoods& around, const QueryHead& head,
                                          const Floats& products, Floats& margins) {
  Floats outside = head.square + floats_at(around.centre_square) - 2 * products;
  raise_to(outside, Floats{});
  PerPanel distances;
  store(distances.data(), outside);
#pragma GCC unroll 1
  for (float& distance : distances) distance = std::sqrt(distance);
  outside = floats_at(distances.data()) - floats_at(around.radius);
  raise_to(outside, Floats{});
  Floats gap = head.tail - floats_at(around.longest_tail);
  raise_to(gap, floats_at(around.shortest_tail) - head.tail);
  raise_to(gap, Floats{});
  Floats biased = head.extra_weight * floats_at(around.lowest_bias);
  raise_to(biased, head.extra_weight * floats_at(around.highest_bias));
  margins = head.height + floats_at(around.lift) + biased +
            head.weight_slack * floats_at(around.reach) -
            head.factor / 2 * (outside * outside + gap * gap);
}

template <class Value>
TRUENEAR_INLINE void write_eligible(const Visit& visit, float* __restrict out, const Value& value) {
  for (size_t row = 0; row < kPanelRows; ++row) out[row] = value(row);
  core::for_each_bit(~visit.eligible, [=](uint32_t row) { out[row] = -INFINITY; });
}

TRUENEAR_INLINE void write_margins(const PairBuffer& buffer, const Pair& pair,
                                   const CodedQueries& queries, size_t query, float* margins) {
  const codes::QueryTerms terms = queries.terms[query];
  const Visit& visit = buffer.visits()[pair.visit];
  float for_centre = 0;
  if (visit.around != nullptr) {
    const QueryHead& head = queries.heads[query];
    const size_t lane = visit.first_row / kPanelRows % kSummaryLanes;
    PerPanel products;
    multiply_centres<1>(*visit.around, &head, &products, 1);
    for_centre = head.factor * products[lane] + head.centre_slack * visit.around->reach[lane];
  }
  const Sums& sums = buffer.sums(pair);
  const ScalesAndBiases& first = visit.panel.terms();
  const ErrorsAndNorms& last = visit.panel.errors(queries.basis->stages);
  write_eligible(visit, margins, [&](size_t row) {
    return for_centre +
           codes::margin(sums.rows[row], terms,
                         {first.scale[row], last.error[row], last.norm[row], first.bias[row]});
  });
}

}  // namespace

void screen(const Session& session, const Segment& segment, size_t panel,
            const CodedQueries& queries, Screening& out) {
  const LargestErrors largest = segment.largest_errors(panel);
  const Neighbourhoods* around = segment.neighbourhoods(panel);
  const size_t count = queries.terms.size();
  PerPanel* const allowances = out.allowances.data();
  core::vectorised(session.isa, [&] {
    for (size_t first = 0; first < count; first += Screening::kWordBits) {
      const size_t word = first / Screening::kWordBits;
      const size_t end = std::min(count, first + Screening::kWordBits);
      if (around != nullptr) {
        out.passing[word] = {};
        if (queries.are_all_far(word, *around, session.isa)) continue;
        multiply_centres(*around, &queries.heads[first], end - first, allowances + first, 1);
      }
      FloatBits passing{};
      FloatBits bit = FloatBits{} + 1;
      for (size_t query = first; query < end; ++query, bit += bit) {
        const codes::QueryTerms& terms = queries.terms[query];
        Floats allowance =
            terms.norm * floats_at(largest.error) + terms.error * floats_at(largest.norm);
        FloatBits is_ruled_out{};
        if (around != nullptr) {
          const QueryHead& head = queries.heads[query];
          const Floats products = floats_at(allowances[query].data());
          Floats margins;
          bound_neighbourhoods(*around, head, products, margins);
          allowance += head.factor * products + head.centre_slack * floats_at(around->reach);
          is_ruled_out = reinterpret_cast<FloatBits>(margins < queries.threshold(query));
        }
        passing |= bit & ~is_ruled_out;
        store(allowances[query].data(), allowance);
      }
      std::memcpy(&out.passing[word], &passing, sizeof(passing));
    }
  });
}

void expect(const Session& session, const Neighbourhoods& around, const CodedQueries& queries,
            size_t first, size_t count, PerPanel* expected, size_t stride) {
  core::vectorised(session.isa, [&] {
    multiply_centres(around, &queries.heads[first], count, expected, stride);
    const Floats bias = (floats_at(around.lowest_bias) + floats_at(around.highest_bias)) / 2;
    for (size_t query = 0; query < count; ++query) {
      float* const merits = expected[query * stride].data();
      store(merits, floats_at(merits) * queries.heads[first + query].factor +
                        bias * queries.terms[first + query].weight);
    }
  });
}

void estimate_merits(const Session& session, const PairBuffer& buffer,
                     const codes::QueryTerms& terms, float* merits) {
  core::vectorised(session.isa, [&] {
    for (const Pair& pair : buffer.pairs()) {
      const Visit& visit = buffer.visits()[pair.visit];
      const ScalesAndBiases& rows = visit.panel.terms();
      const Sums& sums = buffer.sums(pair);
      write_eligible(visit, merits, [&](size_t row) {
        return static_cast<float>(sums.rows[row]) * rows.scale[row] * terms.scale +
               rows.bias[row] * terms.weight + pair.allowance;
      });
      merits += kPanelRows;
    }
  });
}

void find_margins(const Session& session, const PairBuffer& buffer, std::span<const Pair> pairs,
                  size_t stride, const CodedQueries& queries, size_t query, float* margins) {
  core::vectorised(session.isa, [&] {
    for (size_t index = 0; index < pairs.size(); index += stride, margins += kPanelRows)
      write_margins(buffer, pairs[index], queries, query, margins);
  });
}

uint32_t find_reaching(const Session& session, const PairBuffer& buffer, const Pair& pair,
                       const CodedQueries& queries, size_t query, StricterRows stricter,
                       float* margins) {
  return core::vectorised(session.isa, [&] {
    write_margins(buffer, pair, queries, query, margins);
    uint32_t rows = reaching_bits(margins, queries.threshold(query));
    if (stricter.rows != 0) rows &= ~stricter.rows | reaching_bits(margins, stricter.threshold);
    return rows & buffer.visits()[pair.visit].eligible;
  });
}

}  // namespace truenear::cpu

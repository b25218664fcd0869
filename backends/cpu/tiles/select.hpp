// Turns one query's products with a panel into verdicts. A `Set` has:
//
//   kLanes, Integers, Floats                     its vectors of 32-bit values
//   fill(lanes, value)                           which GCC does lane by lane outside the target
//   add_product(sums, values, factor)            sums += values * factor, in floats
//   reaching(margins, threshold)                 a bit for each of a panel's rows that reaches it
#pragma once

#include <cstring>

#include "codes/lanes.hpp"
#include "cpu/kernel.hpp"

namespace truenear::cpu::tiles {

template <class Vector, class Value>
TRUENEAR_INLINE void load_lanes(Vector& lanes, const Value* source) {
  std::memcpy(&lanes, source, sizeof(lanes));
}

template <class Set>
TRUENEAR_INLINE void select(const Strip& strip, size_t place, const int32_t* products,
                            const CodedQueries& queries, size_t query, const Verdicts& out) {
  using Floats = typename Set::Floats;
  const codes::Panel& panel = *strip.panels[place];
  const codes::QueryTerms terms = queries.terms[query];
  Floats scale;
  Set::fill(scale, terms.scale);
  Floats margins[codes::kPanelRows / Set::kLanes];
#pragma GCC unroll 8
  for (size_t row = 0; row < codes::kPanelRows; row += Set::kLanes) {
    typename Set::Integers product;
    Floats term;
    load_lanes(product, products + row);
    load_lanes(term, panel.scale + row);
    Floats margin = __builtin_convertvector(product, Floats) * term * scale;
    load_lanes(term, panel.error + row);
    Set::add_product(margin, term, terms.norm);
    load_lanes(term, panel.norm + row);
    Set::add_product(margin, term, terms.error);
    load_lanes(term, panel.bias + row);
    Set::add_product(margin, term, terms.weight);
    margins[row / Set::kLanes] = margin;
  }
  std::memcpy(out.margins_of(query, place), margins, sizeof(margins));
  out.passing[place * queries.count + query] = Set::reaching(margins, queries.thresholds[query]);
}

}  // namespace truenear::cpu::tiles

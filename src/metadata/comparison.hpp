// What a filter asks of one column.
#pragma once

#include <compare>

#include "base/scratch.hpp"
#include "metadata/document.hpp"

namespace truenear::core {

// A value that is no list or object. A number is its nearest float64 and what is left, so that
// integers and floats compare exactly, also with each other. Booleans and timestamps count as
// integers.
struct Scalar {
  static Scalar of(const tn_value& value);

  double rounded = 0;
  int64_t rest = 0;
  std::string_view text = {};

  // NOLINTNEXTLINE(modernize-use-nullptr): the check misreads a defaulted <=>
  auto operator<=>(const Scalar&) const = default;
};

// Visits a field's value, or each string of its list, or nothing for any other JSON.
template <class Visit>
void for_each_scalar(tn_value_kind tag, std::string_view body, const Visit& visit) {
  if (tag < TN_VALUE_LIST) return visit(Scalar::of(plain_value(tag, body)));
  Field item;
  for (Fields items(tag == kStrings ? body : ""); items.next(item);)
    visit(Scalar{.text = item.short_body});
}

// A row passes if it has the column, and its value or any string of its list passes.
struct Comparison {
  enum class Test { kExists, kAmong, kAbove, kAtLeast, kBelow, kAtMost, kHasText };

  [[nodiscard]] bool passes(const Scalar& value) const;
  [[nodiscard]] bool passes(const Document& document, DocumentReader& reader) const;
  // False only if no long value can pass, or all do.
  [[nodiscard]] bool needs_long_values() const;

  std::string_view column;
  Test test = Test::kExists;
  Scratch<Scalar> operands = {};  // in order and distinct for kAmong, and else one or none
};

}  // namespace truenear::core

#include "metadata/comparison.hpp"

#include <algorithm>
#include <cmath>

namespace truenear::core {

Scalar Scalar::of(const tn_value& value) {
  if (value.kind == TN_VALUE_STRING) return {.text = {value.as.text, value.count}};
  // Only a forged file holds a NaN, which must not upset sorting. Adding zero makes -0 the same as
  // 0.
  if (value.kind == TN_VALUE_FLOAT64) return {std::isnan(value.as.real) ? 0 : value.as.real + 0.0};
  const int64_t integer = value.as.integer;
  if (value.kind == TN_VALUE_BOOL) return {integer != 0 ? 1.0 : 0.0};
  const auto rounded = static_cast<double>(integer);
  return {rounded,
          rounded >= 0x1p63 ? integer - INT64_MAX - 1 : integer - static_cast<int64_t>(rounded)};
}

bool Comparison::passes(const Scalar& value) const {
  switch (test) {
    case Test::kAmong:
      return std::binary_search(operands.begin(), operands.end(), value);
    case Test::kAbove:
      return operands[0] < value;
    case Test::kAtLeast:
      return !(value < operands[0]);
    case Test::kBelow:
      return value < operands[0];
    case Test::kAtMost:
      return !(operands[0] < value);
    case Test::kHasText:
      return value.text.find(operands[0].text) != std::string_view::npos;
    case Test::kExists:
      break;
  }
  return true;
}

bool Comparison::passes(const Document& document, DocumentReader& reader) const {
  Field field;
  if (!Fields(reader.read(document, DocumentPart::kShort)).find(column, field)) return false;
  if (test == Test::kExists) return true;
  const auto is_as_long = [&](const Scalar& operand) {
    return operand.text.size() == field.length;
  };
  if (field.is_long && test == Test::kAmong && std::ranges::none_of(operands, is_as_long))
    return false;
  bool any_passes = false;
  for_each_scalar(field.tag,
                  field.body(field.is_long ? reader.read(document, DocumentPart::kLong) : ""),
                  [&](const Scalar& value) { any_passes = any_passes || passes(value); });
  return any_passes;
}

bool Comparison::needs_long_values() const {
  if (test != Test::kAmong) return test != Test::kExists;
  return std::ranges::any_of(
      operands, [](const Scalar& operand) { return operand.text.size() > kMostShortBytes; });
}

}  // namespace truenear::core

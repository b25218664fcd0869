// Turns a caller's tree of values into a Condition, and checks it against the gallery's columns.
#include <algorithm>
#include <cmath>

#include "base/failure.hpp"
#include "metadata/values.hpp"
#include "search/condition.hpp"

namespace truenear::core {
namespace {

using Test = Comparison::Test;
using Values = std::span<const tn_value>;

constexpr std::string_view kId = "$id";
constexpr std::string_view kLabel = "$label";

struct Operator {
  std::string_view name;
  Test test;
  bool is_opposite = false;
  bool takes_list = false;
};

constexpr std::array<Operator, 10> kOperators{{
    {"$eq", Test::kAmong},
    {"$ne", Test::kAmong, true},
    {"$gt", Test::kAbove},
    {"$gte", Test::kAtLeast},
    {"$lt", Test::kBelow},
    {"$lte", Test::kAtMost},
    {"$in", Test::kAmong, false, true},
    {"$nin", Test::kAmong, true, true},
    {"$contains", Test::kHasText},
    {"$exists", Test::kExists},
}};

template <class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  throw BadValue{concat(parts...)};
}

bool is_list_column(Types types) { return types != 0 && are_among(types, kStringLists); }

// `types` is 0 for a column that no row has.
void require_applicable(const Operator& used, Types types) {
  if (types == 0 || used.test == Test::kExists) return;
  const bool is_list = is_list_column(types);
  bool applies = is_list || !are_among(types, kJson);
  if (used.test == Test::kHasText) {
    applies = is_list || types == type_bit(TN_VALUE_STRING);
  } else if (used.test != Test::kAmong) {
    applies = applies && types != type_bit(TN_VALUE_BOOL);
  }
  if (!applies) refuse("uses ", used.name, ", which does not apply to ", describe_types(types));
}

Scalar operand_of(const tn_value& value, Types types) {
  if (value.kind == TN_VALUE_NULL || (value.kind == TN_VALUE_FLOAT64 && std::isnan(value.as.real)))
    refuse("compares with null or NaN; use $exists to find the rows without a value");
  if (value.kind < 0 || value.kind >= TN_VALUE_LIST)
    refuse("compares with ", describe_kind(value.kind), "; use $in for any of several values");
  const Types wanted = is_list_column(types) ? type_bit(TN_VALUE_STRING) : types;
  if (!go_together(wanted | type_bit(value.kind)))
    refuse("compares ", describe_types(types), " with ", describe_kind(value.kind));
  return value.kind == TN_VALUE_STRING ? Scalar{.text = text_of(value)} : Scalar::of(value);
}

class Parser {
 public:
  explicit Parser(const Corpus& corpus) : corpus_(corpus) {}

  Condition conditions(const tn_value& object, size_t depth) {
    if (object.kind != TN_VALUE_OBJECT)
      refuse("has ", describe_kind(object.kind), " in place of an object of conditions");
    Scratch<Condition> parts;
    for (const tn_value& member : items_of(object, depth)) parts.push_back(one(member, depth + 1));
    return Condition::all_of(std::move(parts));
  }

 private:
  void count() {
    if (++count_ > TN_MAX_CONDITIONS)
      refuse("has more than the limit of ", TN_MAX_CONDITIONS,
             " conditions; $in takes any number of values");
  }

  Condition one(const tn_value& member, size_t depth) {
    const std::string_view name = name_of(member);
    if (name == "$not") {
      count();
      return Condition::opposite(conditions(member, depth));
    }
    if (name == "$and" || name == "$or") {
      count();
      if (member.kind != TN_VALUE_LIST) refuse("needs a list of conditions after ", name);
      Scratch<Condition> parts;
      for (const tn_value& item : items_of(member, depth))
        parts.push_back(conditions(item, depth + 1));
      return name == "$or" ? Condition::any_of(std::move(parts))
                           : Condition::all_of(std::move(parts));
    }
    if (name.starts_with('$') && name != kId && name != kLabel && types_of(name) == 0)
      refuse("has ", quote_text(name), " where a column, $and, $or, $not, $id or $label belongs");
    try {
      return on_column(name, member, depth);
    } catch (const BadValue& bad) {
      fail_input("the condition on the column ", quote_text(name), " ", bad.problem);
    }
  }

  Condition on_column(std::string_view column, const tn_value& asked, size_t depth) {
    if (asked.kind != TN_VALUE_OBJECT) return comparison(column, kOperators[0], asked, depth);
    if (asked.count == 0) refuse("has no operator");
    Scratch<Condition> parts;
    for (const tn_value& member : items_of(asked, depth)) {
      const std::string_view name = name_of(member);
      const auto used = std::ranges::find(kOperators, name, &Operator::name);
      if (name == "$not") {
        parts.push_back(Condition::opposite(on_column(column, member, depth + 1)));
      } else if (used != kOperators.end()) {
        parts.push_back(comparison(column, *used, member, depth + 1));
      } else {
        refuse("has the unknown operator ", quote_text(name),
               "; use $eq, $ne, $gt, $gte, $lt, $lte, $in, $nin, $contains or $exists");
      }
    }
    return Condition::all_of(std::move(parts));
  }

  Condition comparison(std::string_view column, const Operator& used, const tn_value& operand,
                       size_t depth) {
    count();
    if (used.takes_list && operand.kind != TN_VALUE_LIST) refuse("needs a list after ", used.name);
    if (used.test == Test::kExists && operand.kind != TN_VALUE_BOOL)
      refuse("needs true or false after $exists");
    if (used.test == Test::kHasText && operand.kind != TN_VALUE_STRING)
      refuse("needs a string after $contains");
    Values operands = used.takes_list ? items_of(operand, depth) : Values(&operand, 1);
    if (used.test == Test::kExists) operands = {};
    Condition found = column == kId || column == kLabel ? on_keys(column == kId, used, operands)
                                                        : on_values(column, used, operands);
    const bool is_opposite =
        used.test == Test::kExists ? operand.as.integer == 0 : used.is_opposite;
    return is_opposite ? Condition::opposite(std::move(found)) : std::move(found);
  }

  [[nodiscard]] Condition on_values(std::string_view column, const Operator& used,
                                    Values operands) const {
    const Types types = types_of(column);
    require_applicable(used, types);
    const bool is_membership = used.test == Test::kHasText && is_list_column(types);
    Comparison asked{column, is_membership ? Test::kAmong : used.test};
    for (const tn_value& operand : operands) asked.operands.push_back(operand_of(operand, types));
    std::sort(asked.operands.begin(), asked.operands.end());
    asked.operands.erase(std::unique(asked.operands.begin(), asked.operands.end()),
                         asked.operands.end());
    return Condition::of(std::move(asked));
  }

  [[nodiscard]] Condition on_keys(bool are_ids, const Operator& used, Values operands) const {
    constexpr KeyList::Gaps kGaps = KeyList::Gaps::kAllowed;
    if (used.test == Test::kExists && !are_ids) {
      const KeyList no_label({.kind = TN_KEYS_NONE, .count = 1}, "$label", kGaps);
      return Condition::opposite(Condition::labels_among(corpus_, no_label));
    }
    if (used.test != Test::kAmong) refuse("uses ", used.name, ", which does not apply to it");
    const bool are_strings = !operands.empty() && operands[0].kind == TN_VALUE_STRING;
    KeyOutput keys(are_strings ? TN_KEYS_STRING : TN_KEYS_INT64);
    for (const tn_value& operand : operands) {
      if (operand.kind != (are_strings ? TN_VALUE_STRING : TN_VALUE_INT64))
        refuse("needs only integers or only strings");
      const Key key = are_strings ? Key{.text = text_of(operand)} : Key{operand.as.integer};
      if (key.text.find('\0') == std::string_view::npos) keys.push(key);
    }
    const KeyList list(keys.finish(), are_ids ? "the values of $id" : "the values of $label",
                       kGaps);
    return are_ids ? Condition::ids_among(corpus_, list) : Condition::labels_among(corpus_, list);
  }

  [[nodiscard]] Types types_of(std::string_view column) const {
    return corpus_.gallery().schema().types_of(column);
  }

  const Corpus& corpus_;
  size_t count_ = 0;
};

}  // namespace

Condition parse_where(const Corpus& corpus, const tn_value& where) {
  try {
    return Parser(corpus).conditions(where, 0);
  } catch (const BadValue& bad) {
    fail_input("where ", bad.problem);
  }
}

}  // namespace truenear::core

// Trees of tn_value: checking a caller's, and making one for a caller.
#pragma once

#include <deque>
#include <span>
#include <string>
#include <vector>

#include "base/failure.hpp"
#include "metadata/fields.hpp"

namespace truenear::core {

// Thrown for a caller's value. Whoever catches it knows the row or the column to name.
struct BadValue {
  std::string problem;
};

// These throw BadValue.
std::string_view name_of(const tn_value& member);
std::string_view text_of(const tn_value& string);
std::span<const tn_value> items_of(const tn_value& list_or_object, size_t depth);

// For messages, as in "a string".
const char* describe_kind(tn_value_kind kind);
inline std::string quote_text(std::string_view text) { return concat("'", text, "'"); }

// A tn_value together with the memory that it points to.
class ValueTree : public tn_value {
 public:
  // A list or an object, whose items are then filled in.
  ValueTree(tn_value_kind root_kind, size_t item_count);
  ValueTree(const ValueTree&) = delete;
  ValueTree& operator=(const ValueTree&) = delete;

  tn_value& operator[](size_t index) { return items_.front()[index]; }
  // These make values that point into this tree.
  const char* keep(std::string_view text) { return texts_.emplace_back(text).c_str(); }
  tn_value decode(const DocumentParts& document) { return decode(TN_VALUE_OBJECT, document, 0); }

 private:
  tn_value decode(tn_value_kind container, const DocumentParts& parts, size_t depth);

  std::deque<std::vector<tn_value>> items_;
  std::deque<std::string> texts_;
};

}  // namespace truenear::core

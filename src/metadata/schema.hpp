// The names and types of columns.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "metadata/fields.hpp"

namespace truenear::core {

// A bit for each tag among a column's values.
using Types = uint32_t;

constexpr Types type_bit(tn_value_kind tag) { return Types{1} << static_cast<unsigned>(tag); }
// No column holds nulls, so their bit is free for the empty list, which suits two kinds of column.
inline constexpr Types kEmptyList = type_bit(TN_VALUE_NULL);
inline constexpr Types kNumbers = type_bit(TN_VALUE_INT64) | type_bit(TN_VALUE_FLOAT64);
inline constexpr Types kStringLists = type_bit(kStrings) | kEmptyList;
inline constexpr Types kJson = type_bit(TN_VALUE_LIST) | type_bit(TN_VALUE_OBJECT) | kEmptyList;

constexpr Types type_of(tn_value_kind tag, size_t body_bytes) {
  return tag == kStrings && body_bytes == 0 ? kEmptyList : type_bit(tag);
}
constexpr bool are_among(Types some, Types all) { return (some & ~all) == 0; }
// Whether one column may hold them all.
bool go_together(Types types);
// As tn_gallery_columns calls them, and for messages, as in "strings".
const char* type_name(Types types);
const char* describe_types(Types types);

class Schema {
 public:
  struct Column {
    std::string_view name;
    Types types;
  };

  [[nodiscard]] size_t size() const { return columns_.size(); }
  // 0 if there is no such column.
  [[nodiscard]] Types types_of(std::string_view name) const;
  // In the order in which they came.
  [[nodiscard]] std::vector<Column> columns() const;
  [[nodiscard]] bool includes(const Schema& other) const;

  // Types that do not go together with a column's take their place.
  void put(std::string_view name, Types types);
  void put(const Schema& other);

 private:
  struct Entry {
    Types types;
    size_t place;
  };

  std::map<std::string, Entry, std::less<>> columns_;
};

}  // namespace truenear::core

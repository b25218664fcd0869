#include "metadata/schema.hpp"

#include <algorithm>
#include <array>

namespace truenear::core {
namespace {

struct ColumnType {
  Types types;
  const char* name;
  const char* plural;
};

// A column has the first of these that holds all its values.
constexpr std::array<ColumnType, 8> kColumnTypes{{
    {type_bit(TN_VALUE_BOOL), "bool", "booleans"},
    {type_bit(TN_VALUE_INT64), "int64", "numbers"},
    {kNumbers, "float64", "numbers"},
    {type_bit(TN_VALUE_STRING), "string", "strings"},
    {type_bit(TN_VALUE_TIMESTAMP), "timestamp", "timestamps with a time zone"},
    {type_bit(TN_VALUE_LOCAL_TIMESTAMP), "local_timestamp", "timestamps without a time zone"},
    {kStringLists, "strings", "lists of strings"},
    {kJson, "json", "objects or lists of other things than strings"},
}};

const ColumnType& column_type(Types types) {
  return *std::find_if(kColumnTypes.begin(), kColumnTypes.end() - 1,
                       [=](const ColumnType& type) { return are_among(types, type.types); });
}

}  // namespace

bool go_together(Types types) { return are_among(types, column_type(types).types); }
const char* type_name(Types types) { return column_type(types).name; }
const char* describe_types(Types types) { return column_type(types).plural; }

Types Schema::types_of(std::string_view name) const {
  const auto found = columns_.find(name);
  return found != columns_.end() ? found->second.types : 0;
}

std::vector<Schema::Column> Schema::columns() const {
  std::vector<Column> all(columns_.size());
  for (const auto& [name, entry] : columns_) all[entry.place] = {name, entry.types};
  return all;
}

bool Schema::includes(const Schema& other) const {
  return std::ranges::all_of(other.columns_, [&](const auto& column) {
    return are_among(column.second.types, types_of(column.first));
  });
}

void Schema::put(std::string_view name, Types types) {
  const auto found = columns_.find(name);
  if (found == columns_.end()) {
    columns_.emplace(name, Entry{types, columns_.size()});
  } else if (Types& own = found->second.types; !are_among(types, own)) {
    own = go_together(own | types) ? own | types : types;
  }
}

void Schema::put(const Schema& other) {
  for (const Column& column : other.columns()) put(column.name, column.types);
}

}  // namespace truenear::core

#include "metadata/document_batch.hpp"

#include <algorithm>
#include <cmath>

#include "base/bytes.hpp"
#include "base/failure.hpp"
#include "metadata/values.hpp"

namespace truenear::core {
namespace {

void require_within_limit(size_t bytes) {
  if (bytes > TN_MAX_METADATA_BYTES)
    throw BadValue{concat("is larger than the limit of ", TN_MAX_METADATA_BYTES >> 20, " MiB")};
}

// Returns the value's tag.
tn_value_kind append_body(const tn_value& value, size_t depth, std::string& body) {
  switch (value.kind) {
    case TN_VALUE_NULL:
      return value.kind;
    case TN_VALUE_BOOL:
      body.push_back(value.as.integer != 0 ? 1 : 0);
      return value.kind;
    case TN_VALUE_INT64:
    case TN_VALUE_TIMESTAMP:
    case TN_VALUE_LOCAL_TIMESTAMP:
      append_bytes(body, value.as.integer);
      return value.kind;
    case TN_VALUE_FLOAT64:
      append_bytes(body, value.as.real);
      return value.kind;
    case TN_VALUE_STRING:
      require_within_limit(value.count);
      body.append(text_of(value));
      return value.kind;
    case TN_VALUE_LIST:
    case TN_VALUE_OBJECT:
      break;
    default:
      throw BadValue{concat("has a value of the unknown kind ", value.kind)};
  }
  bool has_only_strings = value.kind == TN_VALUE_LIST;
  std::string inner;
  for (const tn_value& item : items_of(value, depth)) {
    inner.clear();
    const tn_value_kind tag = append_body(item, depth + 1, inner);
    Fields::append(value.kind == TN_VALUE_OBJECT ? name_of(item) : "", tag, inner, body, nullptr);
    require_within_limit(body.size());
    has_only_strings = has_only_strings && tag == TN_VALUE_STRING;
  }
  return has_only_strings ? kStrings : value.kind;
}

}  // namespace

void DocumentBatch::add(const tn_value& row, const DocumentParts& base) {
  try {
    const size_t before = bytes();
    add_members(row, base);
    require_within_limit(bytes() - before);
  } catch (const BadValue& bad) {
    fail_input("the metadata of row ", size(), " ", bad.problem);
  }
  ends_.push_back({short_parts_.size(), long_parts_.size()});
}

void DocumentBatch::add_members(const tn_value& row, const DocumentParts& base) {
  if (row.kind != TN_VALUE_OBJECT && row.kind != TN_VALUE_NULL)
    throw BadValue{concat("must be an object, not ", describe_kind(row.kind))};
  const auto given = row.kind == TN_VALUE_OBJECT ? items_of(row, 0) : std::span<const tn_value>();
  members_.clear();
  for (const tn_value& value : given) members_.push_back({name_of(value), &value});
  std::ranges::sort(members_, {}, &Member::name);
  if (const auto twice = std::ranges::adjacent_find(members_, {}, &Member::name);
      twice != members_.end()) {
    throw BadValue{concat("has the column ", quote_text(twice->name), " twice")};
  }
  // Whether there is a member of this name.
  const auto put_once = [&](std::string_view name) {
    const auto member = std::ranges::lower_bound(members_, name, {}, &Member::name);
    if (member == members_.end() || member->name != name) return false;
    if (!member->is_written) put(*member);
    return member->is_written = true;
  };
  Field field;
  for (Fields fields(base.short_part); fields.next(field);) {
    if (!put_once(field.name)) put(field.name, field.tag, field.body(base.long_part));
  }
  for (const tn_value& value : given) put_once(value.name);
}

void DocumentBatch::put(const Member& member) {
  const tn_value& value = *member.value;
  if (value.kind == TN_VALUE_NULL || (value.kind == TN_VALUE_FLOAT64 && std::isnan(value.as.real)))
    return;
  body_.clear();
  tn_value_kind tag = TN_VALUE_NULL;
  try {
    tag = append_body(value, 1, body_);
  } catch (const BadValue& bad) {
    throw BadValue{concat(bad.problem, ", in the column ", quote_text(member.name))};
  }
  put(member.name, tag, body_);
}

void DocumentBatch::put(std::string_view name, tn_value_kind tag, std::string_view body) {
  const Types type = type_of(tag, body.size());
  const Types earlier = schema_.types_of(name);
  if (!are_among(type, earlier)) {
    if (!go_together(earlier | type)) {
      throw BadValue{concat("would put ", describe_types(type), " in the column ", quote_text(name),
                            ", where earlier rows have ", describe_types(earlier))};
    }
    schema_.put(name, type);
  }
  Fields::append(name, tag, body, short_parts_, &long_parts_);
}

void DocumentBatch::copy(const DocumentParts& document) {
  Field field;
  for (Fields fields(document.short_part); fields.next(field);)
    schema_.put(field.name, type_of(field.tag, field.length));
  short_parts_.append(document.short_part);
  long_parts_.append(document.long_part);
  ends_.push_back({short_parts_.size(), long_parts_.size()});
}

DocumentParts DocumentBatch::operator[](size_t index) const {
  const Ends start = index != 0 ? ends_[index - 1] : Ends{};
  const Ends end = ends_[index];
  return {{short_parts_.data() + start.short_part, end.short_part - start.short_part},
          {long_parts_.data() + start.long_part, end.long_part - start.long_part}};
}

}  // namespace truenear::core

#include "metadata/values.hpp"

#include <array>

#include "base/failure.hpp"
#include "gallery/keys.hpp"

namespace truenear::core {

std::string_view name_of(const tn_value& member) {
  if (member.name == nullptr) throw BadValue{"has a member without a name"};
  if (!is_utf8(member.name)) throw BadValue{"has a name that is not valid UTF-8"};
  return member.name;
}

std::string_view text_of(const tn_value& string) {
  if (string.count == 0) return {};
  if (string.as.text == nullptr) throw BadValue{"has a string whose text is null"};
  const std::string_view text(string.as.text, string.count);
  if (!is_utf8(text)) throw BadValue{"has a string that is not valid UTF-8"};
  return text;
}

std::span<const tn_value> items_of(const tn_value& list_or_object, size_t depth) {
  if (depth >= TN_MAX_DEPTH)
    throw BadValue{concat("is nested more deeply than the limit of ", TN_MAX_DEPTH)};
  if (list_or_object.count != 0 && list_or_object.as.items == nullptr)
    throw BadValue{"has a list or an object whose items are null"};
  return {list_or_object.as.items, list_or_object.count};
}

const char* describe_kind(tn_value_kind kind) {
  constexpr std::array kWords{"null",
                              "a boolean",
                              "a number",
                              "a number",
                              "a string",
                              "a timestamp with a time zone",
                              "a timestamp without a time zone",
                              "a list",
                              "an object"};
  const auto index = static_cast<size_t>(kind);
  return index < kWords.size() ? kWords[index] : "a value of an unknown kind";
}

ValueTree::ValueTree(tn_value_kind root_kind, size_t item_count)
    : tn_value{.kind = root_kind, .count = item_count} {
  as.items = items_.emplace_back(item_count).data();
}

tn_value ValueTree::decode(tn_value_kind container, const DocumentParts& parts, size_t depth) {
  if (depth >= TN_MAX_DEPTH) fail_malformed_document();
  std::vector<tn_value>& items = items_.emplace_back();
  Field field;
  for (Fields fields(parts.short_part); fields.next(field);) {
    const std::string_view body = field.body(parts.long_part);
    if (!is_utf8(field.name) || field.name.find('\0') != std::string_view::npos ||
        (field.tag == TN_VALUE_STRING && !is_utf8(body))) {
      fail_malformed_document();
    }
    tn_value item =
        field.tag < TN_VALUE_LIST
            ? plain_value(field.tag, body)
            : decode(field.tag == kStrings ? TN_VALUE_LIST : field.tag, {body, {}}, depth + 1);
    if (field.tag == TN_VALUE_STRING) item.as.text = keep(body);
    if (container == TN_VALUE_OBJECT) item.name = keep(field.name);
    items.push_back(item);
  }
  return {.kind = container, .count = items.size(), .as = {.items = items.data()}};
}

}  // namespace truenear::core

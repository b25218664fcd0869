#include "metadata/fields.hpp"

#include <cstring>

#include "base/failure.hpp"

namespace truenear::core {
namespace {

void append_length(size_t length, std::string& bytes) {
  for (; length >= 0x80; length >>= 7U) bytes.push_back(static_cast<char>(length | 0x80U));
  bytes.push_back(static_cast<char>(length));
}

}  // namespace

void fail_malformed_document() {
  fail(TN_ERROR_FILE, "the gallery's file is damaged: a row's metadata makes no sense");
}

std::string_view Field::body(std::string_view long_part) const {
  if (!is_long) return short_body;
  if (long_start + length > long_part.size()) fail_malformed_document();
  return long_part.substr(long_start, length);
}

void Fields::append(std::string_view name, tn_value_kind tag, std::string_view body,
                    std::string& short_part, std::string* long_part) {
  const bool is_long = long_part != nullptr && body.size() > kMostShortBytes && tag != kStrings;
  append_length(name.size(), short_part);
  short_part.append(name);
  short_part.push_back(static_cast<char>(is_long ? tag | kLongFlag : tag));
  append_length(body.size(), short_part);
  (is_long ? *long_part : short_part).append(body);
}

tn_value plain_value(tn_value_kind tag, std::string_view body) {
  tn_value value{.kind = tag};
  if (tag == TN_VALUE_STRING) {
    value.count = body.size();
    value.as.text = body.data();
  } else if (tag == TN_VALUE_BOOL && body.size() == 1) {
    value.as.integer = body[0] != 0 ? 1 : 0;
  } else if (tag == TN_VALUE_FLOAT64 && body.size() == sizeof(double)) {
    std::memcpy(&value.as.real, body.data(), body.size());
  } else if (tag != TN_VALUE_BOOL && tag < TN_VALUE_LIST && body.size() == sizeof(int64_t)) {
    std::memcpy(&value.as.integer, body.data(), body.size());
  } else if (tag != TN_VALUE_NULL) {
    fail_malformed_document();
  }
  return value;
}

}  // namespace truenear::core

// A row's metadata as bytes, which are the same in memory and in a file.
//
// A *document* is a run of fields, each a name, a tag and a body. The bodies of long values lie
// apart, in its long part, so that a filter need not read them. docs/file-format.md has the layout.
#pragma once

#include <truenear/truenear.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace truenear::core {

// A tag is a tn_value_kind, or this for a list that has only strings.
inline constexpr tn_value_kind kStrings = TN_VALUE_OBJECT + 1;
// A longer body goes to the long part, unless it is such a list, which filters want at hand.
inline constexpr size_t kMostShortBytes = 256;

struct DocumentParts {
  std::string_view short_part;
  std::string_view long_part;
};

struct Field {
  std::string_view name;  // empty for an item of a list
  tn_value_kind tag = TN_VALUE_NULL;
  bool is_long = false;
  size_t length = 0;      // of its body
  size_t long_start = 0;  // where a long body lies in the long part
  std::string_view short_body;

  [[nodiscard]] std::string_view body(std::string_view long_part) const;
};

// For bytes that pass their checksum but make no sense.
[[noreturn]] void fail_malformed_document();

// Walks over a short part, or over the body of a list or an object.
class Fields {
 public:
  explicit Fields(std::string_view bytes) : rest_(bytes) {}

  // False at the end.
  bool next(Field& field) {
    if (rest_.empty()) return false;
    field.name = take(length());
    const auto tag = static_cast<uint8_t>(take(1)[0]);
    field.tag = tag & ~kLongFlag;
    field.is_long = (tag & kLongFlag) != 0;
    field.length = length();
    field.long_start = long_start_;
    field.short_body = take(field.is_long ? 0 : field.length);
    long_start_ += field.is_long ? field.length : 0;
    if (field.tag > kStrings) fail_malformed_document();
    return true;
  }
  // Goes on to the field with this name; false if there is none.
  bool find(std::string_view name, Field& field) {
    while (next(field)) {
      if (field.name == name) return true;
    }
    return false;
  }

  // `long_part` is null inside a list or an object.
  static void append(std::string_view name, tn_value_kind tag, std::string_view body,
                     std::string& short_part, std::string* long_part);

 private:
  static constexpr uint8_t kLongFlag = 0x80;

  std::string_view take(size_t count) {
    if (count > rest_.size()) fail_malformed_document();
    const std::string_view taken(rest_.data(), count);
    rest_.remove_prefix(count);
    return taken;
  }
  size_t length() {
    size_t value = 0;
    for (unsigned shift = 0; shift < 32; shift += 7) {
      const auto byte = static_cast<uint8_t>(take(1)[0]);
      value |= size_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return value;
    }
    fail_malformed_document();
  }

  std::string_view rest_;
  size_t long_start_ = 0;
};

// The value of a field that is neither a list nor an object. Its text is a view of the body.
tn_value plain_value(tn_value_kind tag, std::string_view body);

}  // namespace truenear::core

#pragma once

#include <cstring>

#include "storage/records.hpp"

namespace truenear::storage {

// Takes each count's bytes before it allocates anything for them.
class PayloadReader {
 public:
  explicit PayloadReader(std::string_view payload) : rest_(payload) {}

  std::string_view take(size_t bytes) {
    if (bytes > rest_.size()) throw Malformed{"the record is shorter than its contents"};
    const std::string_view taken = rest_.substr(0, bytes);
    rest_.remove_prefix(bytes);
    return taken;
  }
  template <class Value = uint32_t>
  Value number() {
    Value value{};
    std::memcpy(&value, take(sizeof(value)).data(), sizeof(value));
    return value;
  }
  template <class Value, class Vector = std::vector<Value>>
  Vector values(size_t count) {
    const std::string_view bytes = take(count * sizeof(Value));
    Vector all(count);
    if (count != 0) std::memcpy(all.data(), bytes.data(), bytes.size());
    return all;
  }
  template <class Value>
  std::vector<Value> counted() {
    return values<Value>(number());
  }
  tn_key_kind kind() {
    const uint32_t stored = number();
    if (stored > TN_KEYS_STRING) throw Malformed{"a list of ids or labels has an impossible kind"};
    return static_cast<tn_key_kind>(stored);
  }

  [[nodiscard]] std::string_view rest() const { return rest_; }
  void finish() const {
    if (!rest_.empty()) throw Malformed{"the record is longer than its contents"};
  }

 private:
  std::string_view rest_;
};

}  // namespace truenear::storage

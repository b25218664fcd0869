#ifndef TRUENEAR_CPP_KEY_HPP
#define TRUENEAR_CPP_KEY_HPP

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <ostream>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

#include "error.hpp"

TRUENEAR_NAMESPACE_BEGIN

// An id or a label: an integer, a UTF-8 string, or nothing (the label of an unlabelled row).
class Key {
 public:
  Key() = default;
  Key(std::nullopt_t /*nothing*/) {}
  template <std::integral Integer>
  Key(Integer value) : value_(static_cast<std::int64_t>(value)) {
    if (!std::in_range<std::int64_t>(value)) {
      throw InputError("the id or label " + std::to_string(value) + " does not fit in int64");
    }
  }
  Key(std::string value) : value_(std::move(value)) {
    detail::check_no_nul(std::get<std::string>(value_), "an id or label");
  }
  Key(std::string_view value) : Key(std::string(value)) {}
  // A null pointer is nothing.
  Key(const char* value) {
    if (value != nullptr) value_ = std::string(value);
  }
  template <typename T>
  Key(const std::optional<T>& value) : Key(value ? Key(*value) : Key()) {}

  [[nodiscard]] bool has_value() const { return is_integer() || is_string(); }
  [[nodiscard]] bool is_integer() const { return std::holds_alternative<std::int64_t>(value_); }
  [[nodiscard]] bool is_string() const { return std::holds_alternative<std::string>(value_); }

  // Each throws InputError if the key holds something else.
  [[nodiscard]] std::int64_t integer() const {
    if (!is_integer()) throw InputError("this id or label is not an integer");
    return std::get<std::int64_t>(value_);
  }
  [[nodiscard]] std::string string() const {
    if (!is_string()) throw InputError("this id or label is not a string");
    return std::get<std::string>(value_);
  }

  friend bool operator==(const Key& a, const Key& b) { return a.value_ == b.value_; }
  // The order that breaks ties between equal scores.
  friend bool operator<(const Key& a, const Key& b) { return a.value_ < b.value_; }
  friend std::ostream& operator<<(std::ostream& out, const Key& key) {
    if (key.is_integer()) return out << key.integer();
    return out << (key.is_string() ? key.string() : "(none)");
  }

 private:
  std::variant<std::monostate, std::int64_t, std::string> value_;
};

TRUENEAR_NAMESPACE_END

#endif

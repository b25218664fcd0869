#ifndef TRUENEAR_CPP_VALUE_HPP
#define TRUENEAR_CPP_VALUE_HPP

#include <algorithm>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "call.hpp"
#include "error.hpp"
#include "index_iterator.hpp"

TRUENEAR_NAMESPACE_BEGIN

enum class ValueKind : tn_value_kind {
  null = TN_VALUE_NULL,
  boolean = TN_VALUE_BOOL,
  integer = TN_VALUE_INT64,
  real = TN_VALUE_FLOAT64,
  string = TN_VALUE_STRING,
  timestamp = TN_VALUE_TIMESTAMP,
  local_timestamp = TN_VALUE_LOCAL_TIMESTAMP,
  list = TN_VALUE_LIST,
  object = TN_VALUE_OBJECT
};

// A row's metadata, a `where`, or a part of either. Braces make an object:
//
//   const Value where = {{"tenant", "acme"}, {"year", {{"$gte", 2020}}}};
//
// It is immutable, and its copies and parts share their memory.
class Value {
 public:
  using Timestamp = std::chrono::sys_time<std::chrono::microseconds>;
  using LocalTimestamp = std::chrono::local_time<std::chrono::microseconds>;
  using Member = std::pair<std::string, Value>;
  using value_type = Value;
  using const_iterator = detail::IndexIterator<Value, Value>;

  Value() = default;
  Value(std::nullopt_t /*nothing*/) {}
  template <std::same_as<bool> Boolean>
  Value(Boolean value) : native_(tn_integer_of(TN_VALUE_BOOL, nullptr, value ? 1 : 0)) {}
  template <std::integral Integer>
  requires(!std::same_as<Integer, bool>) Value(Integer value)
      : native_(tn_int64(nullptr, static_cast<std::int64_t>(value))) {
    if (!std::in_range<std::int64_t>(value))
      throw InputError("the value " + std::to_string(value) + " does not fit in int64");
  }
  Value(double value) : native_(tn_float64(nullptr, value)) {}
  Value(std::string text) {
    const auto kept = std::make_shared<const std::string>(std::move(text));
    native_ = tn_string(nullptr, kept->c_str());
    native_.count = kept->size();
    owner_ = kept;
  }
  Value(std::string_view text) : Value(std::string(text)) {}
  // A null pointer is null.
  Value(const char* text) : Value(text != nullptr ? Value(std::string(text)) : Value()) {}
  template <typename Duration>
  Value(std::chrono::sys_time<Duration> time)
      : Value(TN_VALUE_TIMESTAMP, time.time_since_epoch()) {}
  template <typename Duration>
  Value(std::chrono::local_time<Duration> time)
      : Value(TN_VALUE_LOCAL_TIMESTAMP, time.time_since_epoch()) {}
  Value(std::initializer_list<Member> members);
  // A part of what `owner` keeps alive.
  Value(std::shared_ptr<const void> owner, const tn_value& native)
      : owner_(std::move(owner)), native_(native) {}

  static Value object(std::span<const Member> members);
  static Value list(std::span<const Value> items);
  static Value list(std::initializer_list<Value> items) {
    return list(std::span(items.begin(), items.size()));
  }

  [[nodiscard]] ValueKind kind() const { return static_cast<ValueKind>(native_.kind); }
  [[nodiscard]] bool has_value() const { return kind() != ValueKind::null; }

  // Each throws InputError if the value is of another kind.
  [[nodiscard]] bool boolean() const { return as(ValueKind::boolean, "a boolean").as.integer != 0; }
  [[nodiscard]] std::int64_t integer() const {
    return as(ValueKind::integer, "an integer").as.integer;
  }
  [[nodiscard]] double real() const {
    return kind() == ValueKind::integer ? static_cast<double>(integer())
                                        : as(ValueKind::real, "a number").as.real;
  }
  [[nodiscard]] std::string string() const {
    return {as(ValueKind::string, "a string").as.text, native_.count};
  }
  [[nodiscard]] Timestamp timestamp() const {
    return Timestamp(std::chrono::microseconds(as(ValueKind::timestamp, "a timestamp").as.integer));
  }
  [[nodiscard]] LocalTimestamp local_timestamp() const {
    return LocalTimestamp(
        std::chrono::microseconds(as(ValueKind::local_timestamp, "a local timestamp").as.integer));
  }

  // The items of a list or the members of an object. Any other value has none.
  [[nodiscard]] std::size_t size() const { return kind() >= ValueKind::list ? native_.count : 0; }
  [[nodiscard]] const_iterator begin() const { return {this, 0}; }
  [[nodiscard]] const_iterator end() const { return {this, size()}; }
  // Throws InputError if the index is out of range.
  Value operator[](std::size_t index) const {
    detail::check_index(index, size());
    return {owner_, native_.as.items[index]};
  }
  // The member of an object, or null if it has none of this name.
  Value operator[](std::string_view name) const {
    for (std::size_t index = 0; kind() == ValueKind::object && index < size(); ++index) {
      if (name == native_.as.items[index].name) return (*this)[index];
    }
    return {};
  }
  // Of a member of an object; otherwise empty.
  [[nodiscard]] std::string name() const { return native_.name != nullptr ? native_.name : ""; }

  // Members must be in the same order.
  friend bool operator==(const Value& a, const Value& b) {
    if (a.kind() != b.kind()) return false;
    if (a.kind() == ValueKind::string) return a.string() == b.string();
    if (a.kind() == ValueKind::real) return a.real() == b.real();
    if (a.kind() < ValueKind::list) return a.native_.as.integer == b.native_.as.integer;
    return std::equal(
        a.begin(), a.end(), b.begin(), b.end(), [&](const Value& one, const Value& other) {
          return one == other && (a.kind() == ValueKind::list || one.name() == other.name());
        });
  }

  // For the C ABI. It is null for a null value, and lives as long as this object.
  [[nodiscard]] const tn_value* native() const { return has_value() ? &native_ : nullptr; }

 private:
  // What a list or an object points to: its items, their names, and what keeps them alive. GCC
  // would export the standard library's templates over a type of our own from the user's module.
  using Items = std::tuple<std::vector<tn_value>, std::vector<std::string>,
                           std::vector<std::shared_ptr<const void>>>;

  template <typename Duration>
  Value(tn_value_kind time_kind, Duration since_1970) requires requires {
    typename Duration::period;
  } : native_(tn_integer_of(time_kind, nullptr,
                            std::chrono::floor<std::chrono::microseconds>(since_1970).count())) {
  }

  [[nodiscard]] const tn_value& as(ValueKind wanted, const char* words) const {
    if (kind() != wanted) throw InputError(std::string("this value is not ") + words);
    return native_;
  }

  std::shared_ptr<const void> owner_;
  tn_value native_{};
};

inline Value::Value(std::initializer_list<Member> members)
    : Value(object(std::span(members.begin(), members.size()))) {}

inline Value Value::object(std::span<const Member> members) {
  const auto kept = std::make_shared<Items>();
  auto& [natives, names, owners] = *kept;
  names.reserve(members.size());
  for (const auto& [name, value] : members) {
    detail::check_no_nul(name, "a member's name");
    natives.emplace_back(value.native_).name = names.emplace_back(name).c_str();
    owners.push_back(value.owner_);
  }
  return {kept, tn_object(nullptr, natives.data(), natives.size())};
}

inline Value Value::list(std::span<const Value> items) {
  const auto kept = std::make_shared<Items>();
  auto& [natives, names, owners] = *kept;
  for (const Value& item : items) {
    natives.emplace_back(item.native_).name = nullptr;
    owners.push_back(item.owner_);
  }
  return {kept, tn_list(nullptr, natives.data(), natives.size())};
}

namespace detail {

// Takes what call(&value) hands out.
template <typename Call>
Value take_value(const Call& call) {
  const auto free_value = TRUENEAR_CALL(tn_value_free);
  tn_value* value = nullptr;
  check(call(&value));
  return {std::shared_ptr<tn_value>(value, free_value), *value};
}

}  // namespace detail
TRUENEAR_NAMESPACE_END

#endif

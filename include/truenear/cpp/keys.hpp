#ifndef TRUENEAR_CPP_KEYS_HPP
#define TRUENEAR_CPP_KEYS_HPP

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "call.hpp"
#include "error.hpp"
#include "index_iterator.hpp"
#include "key.hpp"
#include "shared_span.hpp"

TRUENEAR_NAMESPACE_BEGIN
namespace detail {

// A string is a range too, but never a list of keys.
template <typename Range>
concept KeyRange =
    !std::is_convertible_v<const Range&, std::string_view> && requires(const Range& range) {
  Key(*std::begin(range));
  std::end(range);
};

// The arrays behind a list that the caller made.
class KeyArrays {
 public:
  void append(const Key& key) {
    if (key.has_value()) {
      const tn_key_kind kind = key.is_integer() ? TN_KEYS_INT64 : TN_KEYS_STRING;
      if (kind_ != TN_KEYS_NONE && kind_ != kind) {
        throw InputError("a list of ids or labels must be all integers or all strings");
      }
      kind_ = kind;
    }
    present_.push_back(key.has_value() ? 1 : 0);
    integers_.push_back(key.is_integer() ? key.integer() : 0);
    if (key.is_string()) strings_.push_back(key.string());
  }

  // Call once, after the last append: strings move while their vector grows.
  tn_keys finish() {
    tn_keys keys{};
    keys.kind = kind_;
    keys.count = present_.size();
    if (kind_ == TN_KEYS_INT64) {
      keys.integers = integers_.data();
      if (std::count(present_.begin(), present_.end(), 0) != 0) keys.present = present_.data();
    } else if (kind_ == TN_KEYS_STRING) {
      std::size_t next = 0;
      for (const std::uint8_t present : present_) {
        pointers_.push_back(present != 0 ? strings_[next++].c_str() : nullptr);
      }
      keys.strings = pointers_.data();
    }
    return keys;
  }

 private:
  tn_key_kind kind_ = TN_KEYS_NONE;
  std::vector<std::uint8_t> present_;
  std::vector<std::int64_t> integers_;
  std::vector<std::string> strings_;
  std::vector<const char*> pointers_;
};

}  // namespace detail

// An immutable list of ids or labels, all integers or all strings; labels may have gaps. It owns
// its memory, and copies are cheap and share it.
class Keys {
 public:
  using value_type = Key;
  using const_iterator = detail::IndexIterator<Keys, Key>;

  Keys() = default;
  Keys(std::initializer_list<Key> keys) { assign(keys); }
  // Copies any range of integers, strings, optionals of these, or Key.
  template <detail::KeyRange Range>
  Keys(const Range& keys) {
    assign(keys);
  }
  // Refers to a list of the C ABI, which the owner keeps alive.
  Keys(std::shared_ptr<const void> owner, const tn_keys& keys)
      : owner_(std::move(owner)), keys_(keys) {}

  // first, first + 1, and so on.
  static Keys consecutive(std::int64_t first, std::size_t count) {
    auto integers = std::make_shared<std::vector<std::int64_t>>(count);
    for (std::size_t i = 0; i < count; ++i) (*integers)[i] = first + static_cast<std::int64_t>(i);
    return {integers, tn_keys{TN_KEYS_INT64, count, integers->data(), nullptr, nullptr}};
  }

  [[nodiscard]] std::size_t size() const { return keys_.count; }
  [[nodiscard]] bool empty() const { return size() == 0; }
  [[nodiscard]] const_iterator begin() const { return {this, 0}; }
  [[nodiscard]] const_iterator end() const { return {this, size()}; }

  // Throws InputError if the index is out of range.
  Key operator[](std::size_t index) const {
    detail::check_index(index, size());
    if (keys_.present != nullptr && keys_.present[index] == 0) return {};
    if (keys_.kind == TN_KEYS_INT64) return keys_.integers[index];
    if (keys_.kind == TN_KEYS_STRING) return keys_.strings[index];
    return {};
  }

  // The entries from first up to, but not including, last.
  [[nodiscard]] Keys slice(std::size_t first, std::size_t last) const {
    detail::check_index(last, size() + 1);
    detail::check_index(first, last + 1);
    tn_keys part = keys_;
    part.count = last - first;
    if (part.integers != nullptr) part.integers += first;
    if (part.strings != nullptr) part.strings += first;
    if (part.present != nullptr) part.present += first;
    return {owner_, part};
  }

  // The whole list without a copy. Throws InputError unless every entry is an integer.
  [[nodiscard]] SharedSpan<std::int64_t> integers() const {
    const bool has_gaps =
        keys_.present != nullptr && std::count(keys_.present, keys_.present + size(), 0) != 0;
    if (!empty() && (keys_.kind != TN_KEYS_INT64 || has_gaps)) {
      throw InputError("these ids or labels are not all integers");
    }
    return {owner_, keys_.integers, size()};
  }

  // For the C ABI; valid as long as this object.
  [[nodiscard]] const tn_keys* native() const { return &keys_; }

  friend bool operator==(const Keys& a, const Keys& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  template <typename Range>
  void assign(const Range& keys) {
    auto arrays = std::make_shared<detail::KeyArrays>();
    for (const auto& key : keys) arrays->append(key);
    keys_ = arrays->finish();
    owner_ = std::move(arrays);
  }

  std::shared_ptr<const void> owner_;
  tn_keys keys_{};
};

TRUENEAR_NAMESPACE_END

#endif

// Ids and labels: one at a time, as a caller passes them, as they are stored, and as they go back.
#pragma once

#include <truenear/truenear.h>

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/scratch.hpp"

namespace truenear::core {

// A view of an integer or a string. Keys that meet are of one kind and leave the other field
// empty, so one comparison serves both.
struct Key {
  int64_t integer = 0;
  std::string_view text = {};

  // NOLINTNEXTLINE(modernize-use-nullptr): the check misreads a defaulted <=>
  auto operator<=>(const Key&) const = default;
};

struct OwnedKey {
  explicit OwnedKey(const Key& key) : integer(key.integer), text(key.text) {}
  [[nodiscard]] Key key() const { return {integer, text}; }

  int64_t integer;
  std::string text;
};

uint64_t hash_key(const Key& key);
struct KeyHash {
  size_t operator()(const Key& key) const { return hash_key(key); }
};
// For messages: 7 or 'seven'.
std::string quote_key(const Key& key, tn_key_kind kind);
bool is_utf8(std::string_view text);

// A caller's list, checked. `name` is the argument's, for messages.
class KeyList {
 public:
  enum class Gaps { kForbidden, kAllowed };

  KeyList(const tn_keys& keys, const char* name, Gaps gaps);
  // first, first + 1, ...
  static KeyList counting(int64_t first, size_t count);

  // TN_KEYS_NONE if no entry has a value.
  [[nodiscard]] tn_key_kind kind() const { return keys_.kind; }
  [[nodiscard]] size_t size() const { return keys_.count; }
  [[nodiscard]] bool is_counted() const {
    return keys_.kind == TN_KEYS_INT64 && keys_.integers == nullptr;
  }
  [[nodiscard]] bool has(size_t index) const;
  [[nodiscard]] Key operator[](size_t index) const;

  void require_size(size_t expected, const char* counted_things) const;
  // Passes if either side has no kind yet.
  void require_kind(tn_key_kind gallery_kind) const;

 private:
  KeyList() = default;

  tn_keys keys_{};
  const char* name_ = "ids";
  int64_t first_counted_ = 0;
};

// A key that stands twice, if any does.
std::optional<Key> find_repeated(const KeyList& ids);

// Keys of one kind, packed.
class KeyColumn {
 public:
  KeyColumn() = default;
  explicit KeyColumn(Scratch<int64_t> integers) : values_(std::move(integers)) {}

  [[nodiscard]] size_t size() const { return values_.size(); }
  [[nodiscard]] Key operator[](size_t index) const {
    if (text_.empty()) return {.integer = values_[index]};
    const auto start = static_cast<size_t>(values_[index]);
    const size_t end = index + 1 < size() ? static_cast<size_t>(values_[index + 1]) : text_.size();
    return {.text = {text_.data() + start, end - start - 1}};
  }

  // After this, pushing `count` keys with `text_bytes` of text in all cannot fail.
  void reserve(size_t count, size_t text_bytes, tn_key_kind kind);
  void push(const Key& key, tn_key_kind kind) {
    kind == TN_KEYS_STRING ? push_text(key.text) : values_.push_back(key.integer);
  }
  void pop() noexcept;
  [[nodiscard]] size_t text_bytes() const { return text_.size(); }
  [[nodiscard]] const int64_t* integers() const { return values_.data(); }

 private:
  void push_text(std::string_view text);

  Scratch<int64_t> values_;  // the integers, or where each string starts in text_
  Scratch<char> text_;       // strings, each ended by a NUL
};

// Keys on their way to a caller.
class KeyOutput {
 public:
  explicit KeyOutput(tn_key_kind kind) : kind_(kind) {}

  void reserve(size_t count);
  void push(const Key& key) {
    column_.push(key, kind_);
    ++count_;
  }
  void push_gap() {
    if (kind_ != TN_KEYS_NONE) mark_gap();
    ++count_;
  }
  void push(const std::optional<Key>& key) { key ? push(*key) : push_gap(); }
  // Points into this object, which must not change or move afterwards.
  tn_keys finish();

 private:
  void mark_gap();

  tn_key_kind kind_;
  size_t count_ = 0;
  KeyColumn column_;
  Scratch<uint8_t> present_;  // ends at the last gap until finish()
  Scratch<const char*> strings_;
};

}  // namespace truenear::core

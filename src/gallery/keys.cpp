#include "gallery/keys.hpp"

#include <algorithm>
#include <cstring>
#include <functional>

#include "base/failure.hpp"
#include "base/hash.hpp"
#include "base/sizes.hpp"

namespace truenear::core {
namespace {

const char* kind_name(tn_key_kind kind) { return kind == TN_KEYS_INT64 ? "integers" : "strings"; }

// The length of the well-formed character at the start of `text`, or 0.
size_t character_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return 1;
  const size_t length = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
  if (lead < 0xC2 || lead > 0xF4 || text.size() < length) return 0;
  uint32_t code = lead & (0x7FU >> length);
  for (size_t index = 1; index < length; ++index) {
    const auto byte = static_cast<unsigned char>(text[index]);
    if ((byte & 0xC0U) != 0x80U) return 0;
    code = (code << 6U) | (byte & 0x3FU);
  }
  const bool overlong = code < (length == 4 ? 0x10000U : length == 3 ? 0x800U : 0x80U);
  const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
  return overlong || surrogate || code > 0x10FFFF ? 0 : length;
}

}  // namespace

uint64_t hash_key(const Key& key) {
  return spread_bits(key.text.empty() ? static_cast<uint64_t>(key.integer)
                                      : std::hash<std::string_view>()(key.text));
}

std::string quote_key(const Key& key, tn_key_kind kind) {
  return kind == TN_KEYS_STRING ? concat("'", key.text, "'") : std::to_string(key.integer);
}

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    // Long texts are mostly ASCII, which passes a word at a time.
    if (uint64_t word = 0; text.size() >= sizeof(word)) {
      std::memcpy(&word, text.data(), sizeof(word));
      if ((word & 0x8080808080808080U) == 0) {
        text.remove_prefix(sizeof(word));
        continue;
      }
    }
    const size_t length = character_length(text);
    if (length == 0) return false;
    text.remove_prefix(length);
  }
  return true;
}

KeyList::KeyList(const tn_keys& keys, const char* name, Gaps gaps) : keys_(keys), name_(name) {
  if (keys.kind < TN_KEYS_NONE || keys.kind > TN_KEYS_STRING) {
    fail_input(name, " has the unknown kind ", keys.kind);
  }
  if (keys.count != 0 && ((keys.kind == TN_KEYS_INT64 && keys.integers == nullptr) ||
                          (keys.kind == TN_KEYS_STRING && keys.strings == nullptr))) {
    fail_input(name, " has ", keys.count, " entries, but its ", kind_name(keys.kind), " are null");
  }
  bool any_value = false;
  for (size_t index = 0; index < keys.count; ++index) {
    if (!has(index)) {
      if (gaps == Gaps::kForbidden) fail_input("entry ", index, " of ", name, " has no value");
      continue;
    }
    any_value = true;
    if (!is_utf8((*this)[index].text)) {
      fail_input("entry ", index, " of ", name, " is not valid UTF-8");
    }
  }
  if (!any_value) keys_.kind = TN_KEYS_NONE;
}

KeyList KeyList::counting(int64_t first, size_t count) {
  KeyList list;
  list.keys_.kind = count == 0 ? TN_KEYS_NONE : TN_KEYS_INT64;
  list.keys_.count = count;
  list.first_counted_ = first;
  return list;
}

bool KeyList::has(size_t index) const {
  if (keys_.kind == TN_KEYS_NONE) return false;
  if (keys_.present != nullptr && keys_.present[index] == 0) return false;
  return keys_.kind == TN_KEYS_INT64 || keys_.strings[index] != nullptr;
}

Key KeyList::operator[](size_t index) const {
  if (keys_.kind == TN_KEYS_STRING) return {.text = keys_.strings[index]};
  if (keys_.integers != nullptr) return {.integer = keys_.integers[index]};
  return {.integer = first_counted_ + static_cast<int64_t>(index)};
}

void KeyList::require_size(size_t expected, const char* counted_things) const {
  if (size() != expected) {
    fail_input("got ", size(), " ", name_, " for ", expected, " ", counted_things);
  }
}

void KeyList::require_kind(tn_key_kind gallery_kind) const {
  if (kind() != TN_KEYS_NONE && gallery_kind != TN_KEYS_NONE && kind() != gallery_kind) {
    fail_input(name_, " are ", kind_name(kind()), ", but this gallery's are ",
               kind_name(gallery_kind));
  }
}

std::optional<Key> find_repeated(const KeyList& ids) {
  size_t rising = 1;
  while (rising < ids.size() && ids[rising - 1] < ids[rising]) ++rising;
  if (rising >= ids.size()) return std::nullopt;
  std::vector<Key> sorted(ids.size());
  for (size_t index = 0; index < ids.size(); ++index) sorted[index] = ids[index];
  std::sort(sorted.begin(), sorted.end());
  const auto repeated = std::adjacent_find(sorted.begin(), sorted.end());
  if (repeated == sorted.end()) return std::nullopt;
  return *repeated;
}

void KeyColumn::reserve(size_t count, size_t text_bytes, tn_key_kind kind) {
  reserve_more(values_, count);
  if (kind == TN_KEYS_STRING) reserve_more(text_, text_bytes + count);
}

void KeyColumn::push_text(std::string_view text) {
  values_.push_back(static_cast<int64_t>(text_.size()));
  text_.insert(text_.end(), text.begin(), text.end());
  text_.push_back('\0');
}

void KeyColumn::pop() noexcept {
  if (!text_.empty()) text_.resize(static_cast<size_t>(values_.back()));
  values_.pop_back();
}

void KeyOutput::reserve(size_t count) {
  if (kind_ != TN_KEYS_NONE) column_.reserve(count, 0, kind_);
}

void KeyOutput::mark_gap() {
  present_.resize(count_, 1);
  present_.push_back(0);
  column_.push({}, kind_);
}

tn_keys KeyOutput::finish() {
  tn_keys keys{};
  keys.kind = kind_;
  keys.count = count_;
  if (!present_.empty()) {
    present_.resize(count_, 1);
    keys.present = present_.data();
  }
  if (kind_ == TN_KEYS_INT64) keys.integers = column_.integers();
  if (kind_ == TN_KEYS_STRING) {
    strings_.resize(count_);
    for (size_t index = 0; index < count_; ++index) {
      if (present_.empty() || present_[index] != 0) strings_[index] = column_[index].text.data();
    }
    keys.strings = strings_.data();
  }
  return keys;
}

}  // namespace truenear::core

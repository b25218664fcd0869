#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "gallery/keys.hpp"

namespace truenear::core {

// Rows hold their label as a small number, so that filters need compare no strings.
using LabelCode = uint32_t;
inline constexpr LabelCode kNoLabel = 0;

// The labels in use. One that no row has any more is forgotten, and its code is used again.
class LabelTable {
 public:
  // References that are given back on destruction, unless rows take them over.
  class References {
   public:
    // `labels` may be null, for no labels.
    References(LabelTable& table, const KeyList* labels);
    // Of the table's kind.
    References(LabelTable& table, const KeyColumn& labels);
    ~References();
    References(const References&) = delete;
    References& operator=(const References&) = delete;

    [[nodiscard]] LabelCode take(size_t index) noexcept;
    // One more reference to label number `entry`, counted from 1; none for 0.
    [[nodiscard]] LabelCode share(size_t entry) noexcept {
      return entry == 0 ? kNoLabel : table_.retain(codes_[entry - 1]);
    }

   private:
    explicit References(LabelTable& table) : table_(table) {}

    LabelTable& table_;
    tn_key_kind kind_ = TN_KEYS_NONE;
    std::vector<LabelCode> codes_;
  };

  [[nodiscard]] tn_key_kind kind() const { return kind_; }
  // Every code is below this.
  [[nodiscard]] size_t code_limit() const { return entries_.size() + 1; }
  [[nodiscard]] std::optional<LabelCode> find(const Key& label) const;
  [[nodiscard]] std::optional<Key> key_of(LabelCode code) const;
  // Outside a checkpoint, how many rows have the label.
  [[nodiscard]] size_t uses(LabelCode code) const { return entries_[code - 1].uses; }

  LabelCode retain(LabelCode code) noexcept;
  void set_kind(tn_key_kind kind) noexcept { kind_ = kind; }
  void release(LabelCode code) noexcept;

 private:
  struct Entry {
    int64_t integer = 0;
    std::string text;
    size_t uses = 0;
    LabelCode next_free = kNoLabel;

    [[nodiscard]] Key key() const { return {integer, text}; }
  };

  LabelCode acquire(const Key& label);

  tn_key_kind kind_ = TN_KEYS_NONE;
  std::deque<Entry> entries_;  // at code - 1; a deque, since codes_ points into the entries
  std::unordered_map<Key, LabelCode, KeyHash> codes_;
  LabelCode first_free_ = kNoLabel;
};

}  // namespace truenear::core

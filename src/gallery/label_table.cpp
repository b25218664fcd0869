#include "gallery/label_table.hpp"

#include <limits>
#include <utility>

#include "base/failure.hpp"

namespace truenear::core {

// Delegating makes the destructor run if the body throws.
LabelTable::References::References(LabelTable& table, const KeyList* labels) : References(table) {
  if (labels == nullptr || labels->kind() == TN_KEYS_NONE) return;
  labels->require_kind(table.kind_);
  kind_ = labels->kind();
  codes_.resize(labels->size(), kNoLabel);
  for (size_t index = 0; index < labels->size(); ++index) {
    if (labels->has(index)) codes_[index] = table.acquire((*labels)[index]);
  }
}

LabelTable::References::References(LabelTable& table, const KeyColumn& labels) : References(table) {
  codes_.resize(labels.size(), kNoLabel);
  for (size_t index = 0; index < labels.size(); ++index)
    codes_[index] = table.acquire(labels[index]);
}

LabelTable::References::~References() {
  for (const LabelCode code : codes_) table_.release(code);
}

LabelCode LabelTable::References::take(size_t index) noexcept {
  if (codes_.empty()) return kNoLabel;
  table_.kind_ = kind_;
  return std::exchange(codes_[index], kNoLabel);
}

std::optional<LabelCode> LabelTable::find(const Key& label) const {
  const auto found = codes_.find(label);
  if (found == codes_.end()) return std::nullopt;
  return found->second;
}

std::optional<Key> LabelTable::key_of(LabelCode code) const {
  if (code == kNoLabel) return std::nullopt;
  return entries_[code - 1].key();
}

LabelCode LabelTable::retain(LabelCode code) noexcept {
  if (code != kNoLabel) ++entries_[code - 1].uses;
  return code;
}

LabelCode LabelTable::acquire(const Key& label) {
  if (const std::optional<LabelCode> known = find(label)) return retain(*known);
  if (first_free_ == kNoLabel) {
    if (entries_.size() == std::numeric_limits<LabelCode>::max()) {
      fail_input("a gallery can have at most ", entries_.size(), " different labels");
    }
    entries_.emplace_back();
    first_free_ = static_cast<LabelCode>(entries_.size());
  }
  // The entry leaves the free list only once nothing can fail.
  Entry& entry = entries_[first_free_ - 1];
  entry.integer = label.integer;
  entry.text = label.text;
  codes_.emplace(entry.key(), first_free_);
  entry.uses = 1;
  return std::exchange(first_free_, entry.next_free);
}

void LabelTable::release(LabelCode code) noexcept {
  if (code == kNoLabel) return;
  Entry& entry = entries_[code - 1];
  if (--entry.uses != 0) return;
  codes_.erase(entry.key());
  std::string().swap(entry.text);
  entry.next_free = std::exchange(first_free_, code);
}

}  // namespace truenear::core

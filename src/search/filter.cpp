#include "search/filter.hpp"

#include <algorithm>

namespace truenear::core {

Eligible::Eligible(const Gallery& gallery, const tn_search_options& options)
    : rows_(gallery.rows()), count_(rows_.live_count()) {
  if (options.only_ids == nullptr && options.only_labels == nullptr &&
      options.exclude_ids == nullptr) {
    return;
  }
  masks_.resize(rows_.segment_count());
  for (size_t segment = 0; segment < masks_.size(); ++segment) {
    const std::span<const uint64_t> live = rows_.segment(segment).live_mask();
    if (options.only_ids != nullptr) {
      masks_[segment].resize(live.size());
    } else {
      masks_[segment].assign(live.begin(), live.end());
    }
  }
  if (options.only_ids != nullptr) {
    mark_ids(gallery, KeyList(*options.only_ids, "only_ids", KeyList::Gaps::kForbidden), true);
  }
  if (options.exclude_ids != nullptr) {
    mark_ids(gallery, KeyList(*options.exclude_ids, "exclude_ids", KeyList::Gaps::kForbidden),
             false);
  }
  if (options.only_labels != nullptr) {
    keep_labels(gallery.labels(),
                KeyList(*options.only_labels, "only_labels", KeyList::Gaps::kAllowed));
  }
  count_ = 0;
  for (const auto& words : masks_) count_ += count_set_bits(words);
}

void Eligible::mark_ids(const Gallery& gallery, const KeyList& ids, bool eligible) {
  ids.require_kind(rows_.id_kind());
  for (size_t index = 0; index < ids.size(); ++index) {
    const std::optional<Slot> slot = gallery.find(ids[index]);
    if (!slot) continue;
    uint64_t& word = masks_[slot->segment][slot->row / kRowsPerWord];
    word = eligible ? word | row_bit(slot->row) : word & ~row_bit(slot->row);
  }
}

void Eligible::keep_labels(const LabelTable& table, const KeyList& labels) {
  labels.require_kind(table.kind());
  std::vector<uint8_t> wanted(table.code_limit());
  for (size_t index = 0; index < labels.size(); ++index) {
    const std::optional<LabelCode> code = labels.has(index) ? table.find(labels[index]) : kNoLabel;
    if (code) wanted[*code] = 1;
  }
  for (size_t index = 0; index < masks_.size(); ++index) {
    const Segment& segment = rows_.segment(index);
    for (size_t word = 0; word < masks_[index].size(); ++word) {
      if (masks_[index][word] == 0) continue;
      const size_t first = word * kRowsPerWord;
      uint64_t passing = 0;
      for (size_t row = std::min(first + kRowsPerWord, segment.size()); row-- > first;) {
        passing = 2 * passing + wanted[segment.label(row)];
      }
      masks_[index][word] &= passing;
    }
  }
}

}  // namespace truenear::core

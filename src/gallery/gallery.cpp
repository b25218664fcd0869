#include "gallery/gallery.hpp"

#include <algorithm>

#include "base/failure.hpp"
#include "base/log.hpp"

namespace truenear::core {

uint64_t next_id_after(uint64_t next_id, const Key& id) {
  return id.integer < 0 ? next_id : std::max(next_id, static_cast<uint64_t>(id.integer) + 1);
}

Gallery::Gallery(const RowFormat& format, const Settings& settings, RowSpace* space,
                 LayoutBuilder& layout_builder)
    : rows_(settings.placement.value_or(cpu_placement()), format, settings.threads, settings.module,
            space),
      auto_placement_(rows_, layout_builder, !settings.placement),
      layout_builder_(layout_builder),
      index_(rows_) {
  log(TN_LOG_INFO, "a gallery of dimension ", format.dim, " starts on back end '",
      rows_.placement().name, "'");
}

std::vector<Slot> Gallery::slots_of(const KeyList& ids, OnMissing on_missing) const {
  ids.require_kind(rows_.id_kind());
  std::vector<Slot> slots;
  slots.reserve(ids.size());
  for (size_t index = 0; index < ids.size(); ++index) {
    if (const std::optional<Slot> slot = find(ids[index])) {
      slots.push_back(*slot);
      continue;
    }
    const bool is_provisional = annex_ && annex_->find(ids[index]);
    if (on_missing == OnMissing::kPassOver && !is_provisional) continue;
    fail_input("id ", quote_key(ids[index], ids.kind()), " is not in the gallery",
               is_provisional ? " but in its annex; commit or clear that" : "");
  }
  return slots;
}

std::vector<Slot> Gallery::slots_labelled(const KeyList& labels,
                                          std::vector<bool>& is_found) const {
  labels.require_kind(labels_.kind());
  std::vector<bool> is_wanted(labels_.code_limit());
  for (size_t index = 0; index < labels.size(); ++index) {
    if (const auto code = labels_.find(labels[index])) is_wanted[*code] = true;
  }
  std::vector<Slot> slots;
  std::vector<bool> is_used(is_wanted.size());
  rows_.for_each_live([&](Slot slot) {
    if (!is_wanted[rows_.label(slot)]) return;
    is_used[rows_.label(slot)] = true;
    slots.push_back(slot);
  });
  for (size_t index = 0; index < labels.size(); ++index) {
    if (is_used[labels_.find(labels[index]).value_or(kNoLabel)]) is_found[index] = true;
  }
  return slots;
}

KeyList Gallery::default_ids(size_t count) const {
  const uint64_t first = next_id();
  if (count != 0 && rows_.id_kind() == TN_KEYS_STRING) {
    fail_input("this gallery's ids are strings, so new rows need ids of their own");
  }
  if (count > (uint64_t{1} << 63U) - first) {
    fail_input("default ids count on from the largest id so far, ", first - 1,
               ", and would pass the range of int64; give the rows ids of their own");
  }
  return KeyList::counting(static_cast<int64_t>(first), count);
}

void Gallery::put(const VectorInput& vectors, const KeyList& ids, const KeyList* labels,
                  const tn_value* metadata, OnExistingId on_existing, Progress& progress) {
  ids.require_size(vectors.size(), "rows");
  ids.require_kind(rows_.id_kind());
  if (labels != nullptr) labels->require_size(vectors.size(), "rows");
  if (const std::optional<Key> repeated = find_repeated(ids)) {
    fail_input("id ", quote_key(*repeated, ids.kind()), " is given twice in one call; give it ",
               "once, and use upsert to replace its row later");
  }
  const bool replaces = on_existing == OnExistingId::kReplace;
  // Default ids are above all others, and need no look-up, nor the index that it would build.
  for (size_t index = 0; !replaces && !ids.is_counted() && index < ids.size(); ++index) {
    if (find(ids[index])) {
      fail_input("id ", quote_key(ids[index], ids.kind()),
                 " is already in the gallery; use upsert to replace its row");
    }
  }
  {
    NewDocuments added = documents_for(ids, metadata, replaces);
    LabelTable::References references(labels_, labels);
    if (replaces || index_.is_built()) index_.reserve(ids.size());
    if (replaces) reserve_edits(ids.size());
    std::optional<RowStore::Staged> staged;
    auto_placement_.run_or_retreat(progress,
                                   [&] { staged.emplace(rows_, vectors, ids, progress); });
    std::vector<Document> documents =
        rows_.shelve(added.batch, staged->next_slots(added.batch.size()));

    schema_ = std::move(added.schema);
    for (size_t index = 0; index < ids.size(); ++index) {
      const Key id = ids[index];
      LabelCode label = references.take(index);
      if (const std::optional<Slot> old = replaces ? find(id) : std::nullopt) {
        if (labels == nullptr) label = labels_.retain(rows_.label(*old));
        remove_row(*old);
      }
      const Slot slot = staged->commit_next(id, label);
      index_.insert(slot);
      if (!documents.empty()) rows_.exchange_document(slot, std::move(documents[index]));
      if (ids.kind() == TN_KEYS_INT64) next_id_ = next_id_after(next_id_, id);
    }
  }
  if (replaces) reclaim_if_due();
}

size_t Gallery::remove(const KeyList* ids, const KeyList* labels, const std::vector<Slot>* among,
                       OnMissing on_missing) {
  std::vector<Slot> slots = ids != nullptr ? slots_of(*ids, on_missing) : std::vector<Slot>{};
  std::vector<Slot> provisional;
  if (labels != nullptr) {
    std::vector<bool> is_found(labels->size());
    std::ranges::copy(slots_labelled(*labels, is_found), std::back_inserter(slots));
    if (annex_) provisional = annex_->slots_labelled(*labels, is_found);
    const auto missing =
        static_cast<size_t>(std::find(is_found.begin(), is_found.end(), false) - is_found.begin());
    if (missing != labels->size() && on_missing == OnMissing::kFail)
      fail_input("no row has the label ", quote_key((*labels)[missing], labels->kind()));
  }
  std::sort(slots.begin(), slots.end());
  slots.erase(std::unique(slots.begin(), slots.end()), slots.end());
  if (among != nullptr) {
    provisional.clear();
    std::erase_if(slots, [&](Slot slot) { return !std::ranges::binary_search(*among, slot); });
    if (ids == nullptr && labels == nullptr) slots = *among;
  }
  reserve_edits(slots.size());
  for (const Slot slot : provisional) leans_[annex_->rows_.ordinal_of(slot)].is_doomed = true;
  for (const Slot slot : slots) remove_row(slot);
  reclaim_if_due();
  return slots.size();
}

void Gallery::relabel(const KeyList& ids, const KeyList& labels) {
  labels.require_size(ids.size(), "ids");
  const std::vector<Slot> slots = slots_of(ids);
  if (const std::optional<Key> repeated = find_repeated(ids)) {
    fail_input("id ", quote_key(*repeated, ids.kind()), " is given twice; a row has one label");
  }
  LabelTable::References references(labels_, &labels);
  reserve_edits(slots.size());
  for (size_t index = 0; index < slots.size(); ++index)
    set_label(slots[index], references.take(index));
}

void Gallery::set_label(Slot slot, LabelCode label) noexcept {
  record({slot, Edit::Kind::kLabel, rows_.exchange_label(slot, label)});
}

void Gallery::remove_row(Slot slot) noexcept {
  index_.erase(slot);
  record({slot, Edit::Kind::kRemoval, rows_.remove(slot), rows_.exchange_document(slot, {})});
}

void Gallery::reclaim_all() {
  index_.forget();
  rows_.reclaim_removed();
}

void Gallery::reclaim_if_due() noexcept {
  try {
    if (!checkpoint_ && rows_.reclaim_is_due()) reclaim_all();
  } catch (const std::exception& error) {
    // The change that led here is complete and the gallery is whole. The next removal tries again.
    log(TN_LOG_INFO, "removed rows still take up room: ", error.what());
  }
}

}  // namespace truenear::core

// The part of Gallery that undoes changes and replays stored ones.
#include "base/sizes.hpp"
#include "gallery/gallery.hpp"

namespace truenear::core {

void Gallery::begin() noexcept {
  checkpoint_ = Checkpoint{rows_.size(), next_id_, rows_.id_kind(), labels_.kind(), schema_, {}};
}

bool Gallery::has_open_changes() const {
  return !checkpoint_->edits.empty() || checkpoint_->size != rows_.size();
}

void Gallery::reserve_edits(size_t count) {
  if (checkpoint_) reserve_more(checkpoint_->edits, count);
}

void Gallery::record(Edit edit) noexcept {
  ++edit_count_;
  if (checkpoint_) {
    checkpoint_->edits.push_back(std::move(edit));
  } else {
    labels_.release(edit.old_label);
  }
}

void Gallery::keep() noexcept {
  for (const Edit& edit : checkpoint_->edits) labels_.release(edit.old_label);
  checkpoint_.reset();
  reclaim_if_due();
}

void Gallery::roll_back() noexcept {
  if (!index_.has_room_for(checkpoint_->edits.size())) index_.forget();
  for (std::vector<Edit>& edits = checkpoint_->edits; !edits.empty(); edits.pop_back()) {
    Edit& edit = edits.back();
    if (edit.kind == Edit::Kind::kRemoval) {
      rows_.revive(edit.slot);
      index_.insert(edit.slot);
    }
    if (edit.kind != Edit::Kind::kLabel)
      rows_.exchange_document(edit.slot, std::move(edit.old_document));
    if (edit.kind != Edit::Kind::kMetadata)
      labels_.release(rows_.exchange_label(edit.slot, edit.old_label));
  }
  schema_ = std::move(checkpoint_->schema);
  for (RowStore::Size size{}; (size = rows_.size()) != checkpoint_->size;) {
    index_.erase(
        {static_cast<uint32_t>(size.segments - 1), static_cast<uint32_t>(size.last_rows - 1)});
    labels_.release(rows_.pop());
  }
  restore_counters(checkpoint_->next_id, checkpoint_->id_kind, checkpoint_->label_kind);
  checkpoint_.reset();
}

void Gallery::restore_counters(uint64_t next_id, tn_key_kind id_kind,
                               tn_key_kind label_kind) noexcept {
  next_id_ = next_id;
  rows_.set_id_kind(id_kind);
  labels_.set_kind(label_kind);
}

void Gallery::append_stored(std::unique_ptr<RowMemory> memory,
                            std::shared_ptr<const SealedPart> codes, const KeyColumn& ids,
                            const StoredLabels& labels) {
  LabelTable::References names(labels_, labels.names);
  if (index_.is_built()) index_.reserve(ids.size());
  RowStore::Staged staged(rows_, std::move(memory), std::move(codes), ids);
  for (size_t index = 0; index < ids.size(); ++index) {
    index_.insert(staged.commit_next(ids[index], names.share(labels.entries[index])));
  }
}

void Gallery::edit_stored(std::span<const Slot> relabelled, const StoredLabels& labels,
                          std::span<const Slot> removed) {
  LabelTable::References names(labels_, labels.names);
  reserve_edits(relabelled.size() + removed.size());
  for (size_t index = 0; index < relabelled.size(); ++index) {
    set_label(relabelled[index], names.share(labels.entries[index]));
  }
  for (const Slot slot : removed) remove_row(slot);
}

}  // namespace truenear::core

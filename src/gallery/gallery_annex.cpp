// The part of Gallery that keeps provisional rows.
#include <unordered_set>

#include "base/failure.hpp"
#include "base/sizes.hpp"
#include "gallery/copied_rows.hpp"

namespace truenear::core {

OwnedKey annex_id(uint64_t number, tn_key_kind kind) {
  if (kind != TN_KEYS_STRING) return OwnedKey({.integer = static_cast<int64_t>(number)});
  return OwnedKey({.text = "annex-" + std::to_string(number)});
}

Gallery::Gallery(RowStore* leader, LayoutBuilder& layout_builder)
    : rows_(leader),
      auto_placement_(rows_, layout_builder, false),
      layout_builder_(layout_builder),
      index_(rows_) {}

void Gallery::require_apart_from_annex(const KeyList* ids, const KeyList* labels) const {
  if (!annex_) return;
  if (labels != nullptr) labels->require_kind(annex_->labels_.kind());
  if (ids == nullptr) return;
  ids->require_kind(annex_->rows_.id_kind());
  for (size_t index = 0; !ids->is_counted() && index < ids->size(); ++index) {
    if (annex_->find((*ids)[index])) {
      fail_input("id ", quote_key((*ids)[index], ids->kind()),
                 " is already in the annex; commit or clear that first");
    }
  }
}

void Gallery::promote(const VectorInput& vectors, const KeyList& ids, const KeyList& labels,
                      float lowest_grade, float margin, Progress& progress) {
  ids.require_kind(rows_.id_kind());
  labels.require_kind(labels_.kind());
  require_apart_from_annex(&ids, &labels);
  std::unordered_set<Key, KeyHash> may_come_back;
  if (checkpoint_ && !ids.is_counted()) {
    for (const Edit& edit : checkpoint_->edits) {
      if (edit.kind == Edit::Kind::kRemoval) may_come_back.insert(rows_.id(edit.slot));
    }
  }
  for (size_t index = 0; !ids.is_counted() && index < ids.size(); ++index) {
    if (find(ids[index])) {
      fail_input("id ", quote_key(ids[index], ids.kind()), " is already in the gallery");
    }
    if (may_come_back.contains(ids[index])) {
      fail_input("id ", quote_key(ids[index], ids.kind()), " was removed in the open transaction, ",
                 "whose rollback would bring it back; promote it afterwards");
    }
  }
  reserve_more(leans_, ids.size());
  put_in_annex(vectors, ids, labels, progress);
  leans_.resize(leans_.size() + ids.size(), {lowest_grade, margin});
}

float Gallery::lowest_grade_of(Slot provisional) const {
  return leans_[annex_->rows_.ordinal_of(provisional)].lowest_grade;
}

void Gallery::put_in_annex(const VectorInput& vectors, const KeyList& ids, const KeyList& labels,
                           Progress& progress) {
  // A new annex stays out of sight until it has rows, since a progress callback may search.
  std::unique_ptr<Gallery> fresh(annex_ ? nullptr : new Gallery(&rows_, layout_builder_));
  Gallery& annex = fresh ? *fresh : *annex_;
  annex.put(vectors, ids, &labels, nullptr, OnExistingId::kFail, progress);
  if (fresh) annex_ = std::move(fresh);
  reserve_ids_below(annex.next_id_);
  annex_id_kind_ = ids.kind();
  annex_label_kind_ = labels.kind();
}

void Gallery::put_annex(Progress& progress) {
  if (!annex_) return;
  const CopiedRows rows(*annex_, TN_GET_VECTORS | TN_GET_IDS | TN_GET_LABELS);
  const KeyList labels(rows.labels, "the annex's labels", KeyList::Gaps::kForbidden);
  put({tn_dense(rows.vectors, rows.count, rows.dim), TN_DTYPE_FLOAT32, rows_.format(), "row"},
      {rows.ids, "the annex's ids", KeyList::Gaps::kForbidden}, &labels, nullptr,
      OnExistingId::kFail, progress);
}

void Gallery::clear_annex() noexcept {
  annex_.reset();
  leans_.clear();
  forget_earlier_annex();
}

std::vector<Gallery::Provisional> Gallery::annex_rows() const {
  std::vector<Provisional> rows;
  if (!annex_) return rows;
  Scratch<float> room;
  annex_->rows_.for_each_live([&](Slot slot) {
    const float* vector = annex_->rows_.row(slot).fetch(1, room);
    rows.push_back({{vector, vector + rows_.dim()},
                    OwnedKey(annex_->rows_.id(slot)),
                    OwnedKey(*annex_->label_of(slot)),
                    leans_[rows.size()]});
  });
  return rows;
}

// After a failure there is no annex.
void Gallery::replace_annex(const std::vector<Provisional>& rows) {
  annex_.reset();
  leans_.clear();
  if (rows.empty()) return;
  std::vector<float> vectors;
  std::vector<Lean> leans;
  KeyOutput ids(annex_id_kind_);
  KeyOutput labels(annex_label_kind_);
  for (const Provisional& row : rows) {
    vectors.insert(vectors.end(), row.vector.begin(), row.vector.end());
    leans.push_back(row.lean);
    ids.push(row.id.key());
    labels.push(row.label.key());
  }
  Progress silent;
  put_in_annex(
      {tn_dense(vectors.data(), rows.size(), rows_.dim()), TN_DTYPE_FLOAT32, rows_.format(), "row"},
      {ids.finish(), "the annex's ids", KeyList::Gaps::kForbidden},
      {labels.finish(), "the annex's labels", KeyList::Gaps::kForbidden}, silent);
  leans_ = std::move(leans);
}

void Gallery::inherit_annex(const Gallery& other) {
  next_annex_id_ = other.next_annex_id_;
  annex_id_kind_ = other.annex_id_kind_;
  annex_label_kind_ = other.annex_label_kind_;
  replace_annex(other.annex_rows());
}

}  // namespace truenear::core

// The part of Gallery that keeps provisional rows.
#include <unordered_set>

#include "base/failure.hpp"
#include "gallery/copied_rows.hpp"

namespace truenear::core {
namespace {

// A gallery's rows as the arguments of a call that adds them elsewhere.
struct Transfer {
  explicit Transfer(const Gallery& source)
      : rows(source, CopiedRows::kAllFields),
        vectors(tn_dense(rows.vectors, rows.count, rows.dim), rows.dim, source.rows().metric(),
                "row"),
        ids(rows.ids, "the annex's ids", KeyList::Gaps::kForbidden),
        labels(rows.labels, "the annex's labels", KeyList::Gaps::kForbidden) {}

  CopiedRows rows;
  VectorInput vectors;
  KeyList ids;
  KeyList labels;
};

}  // namespace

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
                      Progress& progress) {
  ids.require_kind(rows_.id_kind());
  labels.require_kind(labels_.kind());
  require_apart_from_annex(&ids, &labels);
  std::unordered_set<Key, KeyHash> may_come_back;
  if (checkpoint_ && !ids.is_counted()) {
    for (const Edit& edit : checkpoint_->edits) {
      if (edit.removed) may_come_back.insert(rows_.id(edit.slot));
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
  put_in_annex(vectors, ids, labels, progress);
}

void Gallery::put_in_annex(const VectorInput& vectors, const KeyList& ids, const KeyList& labels,
                           Progress& progress) {
  // A new annex stays out of sight until it has rows, since a progress callback may search.
  std::unique_ptr<Gallery> fresh(annex_ ? nullptr : new Gallery(&rows_, layout_builder_));
  Gallery& annex = fresh ? *fresh : *annex_;
  annex.put(vectors, ids, &labels, OnExistingId::kFail, progress);
  if (fresh) annex_ = std::move(fresh);
  reserve_ids_below(annex.next_id_);
}

void Gallery::put_annex(Progress& progress) {
  if (!annex_) return;
  const Transfer transfer(*annex_);
  put(transfer.vectors, transfer.ids, &transfer.labels, OnExistingId::kFail, progress);
}

void Gallery::inherit_annex(const Gallery& other, Progress& progress) {
  next_annex_id_ = other.next_annex_id_;
  if (!other.annex_) return;
  const Transfer transfer(*other.annex_);
  put_in_annex(transfer.vectors, transfer.ids, transfer.labels, progress);
}

}  // namespace truenear::core

#include "gallery/copied_rows.hpp"

#include "base/metric.hpp"

namespace truenear::core {

CopiedRows::CopiedRows(Room room, const Gallery& gallery, uint32_t fields)
    : tn_rows{},
      fields_(fields),
      ids_(wants(TN_GET_IDS) ? gallery.rows().id_kind() : TN_KEYS_NONE),
      labels_(wants(TN_GET_LABELS) ? gallery.labels().kind() : TN_KEYS_NONE) {
  count = room.rows;
  dim = gallery.rows().dim();
  dtype = gallery.rows().format().dtype;
  if (wants(TN_GET_VECTORS)) vectors_.reserve(count * dim);
  if (wants(TN_GET_ELEMENTS)) elements_.reserve(count * row_bytes(dtype, dim));
  if (wants(TN_GET_METADATA)) metadata = &metadata_.emplace(TN_VALUE_LIST, count);
  ids_.reserve(count);
  labels_.reserve(count);
}

CopiedRows::CopiedRows(const Gallery& gallery, uint32_t fields)
    : CopiedRows(Room{gallery.rows().live_count()}, gallery, fields) {
  gallery.rows().for_each_live([&](Slot slot) { copy(gallery, slot); });
  finish();
}

CopiedRows::CopiedRows(const Gallery& gallery, uint32_t fields, std::span<const Slot> slots)
    : CopiedRows(Room{slots.size()}, gallery, fields) {
  if (wants(TN_GET_VECTORS | TN_GET_ELEMENTS)) {
    for (const Slot slot : slots) gallery.rows().segment(slot.segment).memory().ask_for(slot.row);
  }
  for (const Slot slot : slots) copy(gallery, slot);
  finish();
}

std::unique_ptr<CopiedRows> CopiedRows::of_annex(const Gallery& gallery, uint32_t fields) {
  if (gallery.annex() == nullptr)
    return std::make_unique<CopiedRows>(gallery, fields, std::span<const Slot>());
  auto rows = std::make_unique<CopiedRows>(*gallery.annex(), fields);
  const float sign = is_distance(gallery.rows().metric()) ? -1 : 1;
  gallery.annex()->rows().for_each_live([&](Slot slot) {
    const float grade = gallery.lowest_grade_of(slot);
    rows->thresholds_.push_back(std::isinf(grade) ? NAN : sign * grade + 0.0F);
  });
  rows->thresholds = rows->thresholds_.data();
  return rows;
}

void CopiedRows::copy(const Gallery& gallery, Slot slot) {
  const RowStore& rows = gallery.rows();
  if (wants(TN_GET_VECTORS)) {
    const float* values = rows.row(slot).fetch(1, room_);
    vectors_.insert(vectors_.end(), values, values + dim);
  }
  if (wants(TN_GET_ELEMENTS)) {
    const RowView row = rows.row(slot);
    elements_.insert(elements_.end(), row.stored(), row.stored(1));
  }
  if (wants(TN_GET_IDS)) ids_.push(rows.id(slot));
  if (wants(TN_GET_LABELS)) labels_.push(gallery.labels().key_of(rows.label(slot)));
  if (metadata_) (*metadata_)[copied_++] = metadata_->decode(reader_.read(rows.document(slot)));
}

void CopiedRows::finish() {
  vectors = vectors_.data();
  elements = elements_.data();
  ids = ids_.finish();
  labels = labels_.finish();
}

}  // namespace truenear::core

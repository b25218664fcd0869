// Reading what a gallery holds.
#include <memory>
#include <vector>

#include "api/boundary.hpp"

using namespace truenear::core;

namespace {

// A tn_rows together with the memory that it points to.
class CopiedRows : public tn_rows {
 public:
  CopiedRows(const Gallery& gallery, uint32_t fields, size_t row_count)
      : tn_rows{},
        fields_(fields),
        ids_(wants(TN_GET_IDS) ? gallery.rows().id_kind() : TN_KEYS_NONE),
        labels_(wants(TN_GET_LABELS) ? gallery.labels().kind() : TN_KEYS_NONE) {
    count = row_count;
    dim = gallery.rows().dim();
    if (wants(TN_GET_VECTORS)) vectors_.reserve(count * dim);
    ids_.reserve(count);
    labels_.reserve(count);
  }

  void copy(const Gallery& gallery, Slot slot) {
    const RowStore& rows = gallery.rows();
    if (wants(TN_GET_VECTORS))
      vectors_.insert(vectors_.end(), rows.row(slot), rows.row(slot) + dim);
    if (wants(TN_GET_IDS)) ids_.push(rows.id(slot));
    if (wants(TN_GET_LABELS)) gallery.labels().write(rows.label(slot), labels_);
  }

  void finish() {
    vectors = vectors_.data();
    ids = ids_.finish();
    labels = labels_.finish();
  }

 private:
  [[nodiscard]] bool wants(uint32_t field) const { return (fields_ & field) != 0; }

  uint32_t fields_;
  std::vector<float> vectors_;
  KeyOutput ids_;
  KeyOutput labels_;
};

}  // namespace

tn_status tn_gallery_describe(const tn_gallery* gallery, tn_gallery_info* info) {
  return api_call([&] {
    const Turn turn = read_turn(gallery);
    const Gallery& contents = turn.gallery();
    const RowStore& rows = contents.rows();
    write_info<tn_gallery_info>(
        {.struct_size = sizeof(tn_gallery_info),
         .size = rows.live_count(),
         .dim = rows.dim(),
         .threads = rows.threads().most(),
         .metric = rows.metric(),
         .id_kind = rows.id_kind(),
         .label_kind = contents.labels().kind(),
         .backend = rows.placement().name,
         .model = gallery->model() ? gallery->model()->c_str() : nullptr,
         .next_id = contents.next_id(),
         .removed = rows.slot_count() - rows.live_count(),
         .path = gallery->path().empty() ? nullptr : gallery->path().c_str(),
         .writable = gallery->is_writable() ? 1 : 0},
        required(info, "info"));
  });
}

tn_status tn_gallery_get(const tn_gallery* gallery, const tn_keys* ids, uint32_t fields,
                         tn_rows** rows) {
  return api_call([&] {
    tn_rows*& output = required(rows, "rows");
    if (fields > (TN_GET_VECTORS | TN_GET_IDS | TN_GET_LABELS)) {
      fail_input("fields is ", fields, ", which is no combination of the TN_GET_* flags");
    }
    const Turn turn = read_turn(gallery);
    const Gallery& contents = turn.gallery();
    auto copied = std::make_unique<CopiedRows>(
        contents, fields, ids != nullptr ? ids->count : contents.rows().live_count());
    if (ids != nullptr) {
      for (const Slot slot : contents.slots_of(id_list(ids))) copied->copy(contents, slot);
    } else {
      contents.rows().for_each_live([&](Slot slot) { copied->copy(contents, slot); });
    }
    copied->finish();
    output = copied.release();
  });
}

void tn_rows_free(tn_rows* rows) { delete static_cast<CopiedRows*>(rows); }

tn_status tn_gallery_contains(const tn_gallery* gallery, const tn_keys* ids, uint8_t* found) {
  return api_call([&] {
    const Turn turn = read_turn(gallery);
    const Gallery& contents = turn.gallery();
    const KeyList list = id_list(ids);
    if (list.size() != 0) required(found, "found");
    const bool same_kind = list.kind() == contents.rows().id_kind();
    for (size_t index = 0; index < list.size(); ++index) {
      found[index] = same_kind && contents.find(list[index]) ? 1 : 0;
    }
  });
}

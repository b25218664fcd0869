// Making galleries and changing them.
#include "api/boundary.hpp"
#include "api/module.hpp"

using namespace truenear::core;

namespace {

Turn write_turn(const tn_gallery* gallery, const tn_write_options* options) {
  return {required(gallery, "gallery"), FairLock::Access::kWrite, read_options(options).progress};
}

void put(Gallery& gallery, const VectorInput& rows, const KeyList& ids, const tn_keys* labels,
         Gallery::OnExistingId on_existing, Turn& turn) {
  std::optional<KeyList> checked_labels;
  if (labels != nullptr) checked_labels = label_list(labels);
  gallery.put(rows, ids, checked_labels ? &*checked_labels : nullptr, on_existing, turn.progress());
}

}  // namespace

tn_status tn_gallery_new(size_t dim, tn_metric metric, const tn_gallery_options* options,
                         tn_gallery** gallery) {
  return api_call([&] {
    tn_gallery*& output = required(gallery, "gallery");
    const tn_gallery_options known = read_options(options);
    output = new tn_gallery(dim, metric, known, known.module);
  });
}

void tn_gallery_free(tn_gallery* gallery) { delete gallery; }

tn_status tn_gallery_add(tn_gallery* gallery, const tn_matrix* vectors, const tn_keys* ids,
                         const tn_keys* labels, const tn_write_options* options,
                         int64_t* first_id) {
  return api_call([&] {
    Turn turn = write_turn(gallery, options);
    const VectorInput rows = row_input(*gallery, vectors);
    const KeyList new_ids = ids != nullptr ? id_list(ids) : gallery->default_ids(rows.size());
    put(*gallery, rows, new_ids, labels, Gallery::OnExistingId::kFail, turn);
    if (ids == nullptr && first_id != nullptr) *first_id = new_ids[0].integer;
  });
}

tn_status tn_gallery_upsert(tn_gallery* gallery, const tn_matrix* vectors, const tn_keys* ids,
                            const tn_keys* labels, const tn_write_options* options) {
  return api_call([&] {
    Turn turn = write_turn(gallery, options);
    put(*gallery, row_input(*gallery, vectors), id_list(ids), labels,
        Gallery::OnExistingId::kReplace, turn);
  });
}

tn_status tn_gallery_remove(tn_gallery* gallery, const tn_keys* ids,
                            const tn_write_options* options) {
  return api_call([&] {
    const Turn turn = write_turn(gallery, options);
    gallery->remove(id_list(ids));
  });
}

tn_status tn_gallery_relabel(tn_gallery* gallery, const tn_keys* ids, const tn_keys* labels,
                             const tn_write_options* options) {
  return api_call([&] {
    const Turn turn = write_turn(gallery, options);
    gallery->relabel(id_list(ids), label_list(labels));
  });
}

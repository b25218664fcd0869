// Making galleries and changing them.
#include "api/boundary.hpp"
#include "api/settings.hpp"

using namespace truenear::core;

namespace {

// Runs body(gallery, progress) as one change.
template <class Body>
tn_status change(tn_gallery* gallery, const tn_write_options* given_options, const Body& body) {
  return api_call([&] {
    const tn_write_options options = read_options(given_options);
    Turn turn = write_turn(gallery, options.progress);
    gallery->change(options.model, [&] { body(turn.gallery(), turn.progress()); });
  });
}

void put(Gallery& gallery, const VectorInput& rows, const KeyList& ids, const tn_keys* labels,
         Gallery::OnExistingId on_existing, Progress& progress) {
  std::optional<KeyList> checked_labels;
  if (labels != nullptr) checked_labels = label_list(labels);
  const KeyList* new_labels = checked_labels ? &*checked_labels : nullptr;
  gallery.require_apart_from_annex(&ids, new_labels);
  gallery.put(rows, ids, new_labels, on_existing, progress);
}

}  // namespace

tn_status tn_gallery_new(size_t dim, tn_metric metric, const tn_gallery_options* options,
                         tn_gallery** gallery) {
  return api_call([&] {
    tn_gallery*& output = required(gallery, "gallery");
    const tn_gallery_options known = read_options(options);
    auto header = header_from(dim, metric, known);
    output = new tn_gallery(tn_gallery::InMemory{}, std::move(header), settings_from(known, dim),
                            first_id_from(known));
  });
}

void tn_gallery_free(tn_gallery* gallery) { delete gallery; }

tn_status tn_gallery_add(tn_gallery* gallery, const tn_matrix* vectors, const tn_keys* ids,
                         const tn_keys* labels, const tn_write_options* options,
                         int64_t* first_id) {
  int64_t first = 0;
  const tn_status status = change(gallery, options, [&](Gallery& changed, Progress& progress) {
    const VectorInput rows = row_input(changed, vectors);
    const KeyList new_ids = ids != nullptr ? id_list(ids) : changed.default_ids(rows.size());
    first = static_cast<int64_t>(changed.next_id());
    put(changed, rows, new_ids, labels, Gallery::OnExistingId::kFail, progress);
  });
  if (status == TN_OK && ids == nullptr && first_id != nullptr) *first_id = first;
  return status;
}

tn_status tn_gallery_upsert(tn_gallery* gallery, const tn_matrix* vectors, const tn_keys* ids,
                            const tn_keys* labels, const tn_write_options* options) {
  return change(gallery, options, [&](Gallery& changed, Progress& progress) {
    put(changed, row_input(changed, vectors), id_list(ids), labels, Gallery::OnExistingId::kReplace,
        progress);
  });
}

tn_status tn_gallery_remove(tn_gallery* gallery, const tn_keys* ids,
                            const tn_write_options* options) {
  return change(gallery, options,
                [&](Gallery& changed, Progress& /*progress*/) { changed.remove(id_list(ids)); });
}

tn_status tn_gallery_relabel(tn_gallery* gallery, const tn_keys* ids, const tn_keys* labels,
                             const tn_write_options* options) {
  return change(gallery, options, [&](Gallery& changed, Progress& /*progress*/) {
    const KeyList new_labels = label_list(labels);
    changed.require_apart_from_annex(nullptr, &new_labels);
    changed.relabel(id_list(ids), new_labels);
  });
}

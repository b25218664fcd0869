// Making galleries and changing them.
#include "api/boundary.hpp"
#include "api/settings.hpp"
#include "identity/rules.hpp"
#include "search/condition.hpp"
#include "search/filter.hpp"

using namespace truenear::core;

namespace {

using Change = decltype(&tn_gallery::add);

// Runs body(gallery, progress) as one change.
template <class Body>
tn_status change(Change kind, tn_gallery* gallery, const tn_write_options* given_options,
                 const Body& body) {
  return api_call([&] {
    const tn_write_options options = read_options(given_options);
    Turn turn = write_turn(gallery, options.progress);
    const auto run = [&] { body(turn.gallery(), turn.progress()); };
    (gallery->*kind)(options.model, turn.progress(), std::cref(run));
  });
}

void put(Gallery& gallery, const VectorInput& rows, const KeyList& ids, const tn_keys* labels,
         const tn_write_options* options, Gallery::OnExistingId on_existing, Progress& progress) {
  std::optional<KeyList> checked_labels;
  if (labels != nullptr) checked_labels = label_list(labels);
  const KeyList* new_labels = checked_labels ? &*checked_labels : nullptr;
  gallery.require_apart_from_annex(&ids, new_labels);
  gallery.put(rows, ids, new_labels, read_options(options).metadata, on_existing, progress);
}

// A filter that a program has put together may come out empty, and must not then empty the gallery.
std::vector<Slot> slots_to_remove(const Gallery& gallery, const tn_value& where,
                                  bool stands_alone) {
  const Corpus corpus(gallery, Corpus::Annex::kLeftOut);
  if (stands_alone && parse_where(corpus, where).always(true))
    fail_input("where has no condition that a row could fail; to remove every row, give their ids");
  return Eligible(corpus, {.where = &where}).slots();
}

}  // namespace

tn_status tn_gallery_new(size_t dim, tn_metric metric, const tn_gallery_options* options,
                         tn_gallery** gallery) {
  return api_call([&] {
    tn_gallery*& output = required(gallery, "gallery");
    const tn_gallery_options known = read_options(options);
    const RowFormat format = format_from(dim, metric, known.dtype);
    output = new tn_gallery(tn_gallery::InMemory{}, format, known.model, settings_from(known, dim),
                            first_id_from(known));
  });
}

void tn_gallery_free(tn_gallery* gallery) { delete gallery; }

tn_status tn_gallery_add(tn_gallery* gallery, const tn_matrix* vectors, const tn_keys* ids,
                         const tn_keys* labels, const tn_write_options* options,
                         int64_t* first_id) {
  int64_t first = 0;
  const tn_status status =
      change(&tn_gallery::add, gallery, options, [&](Gallery& changed, Progress& progress) {
        const VectorInput rows = row_input(changed, vectors, read_options(options).dtype);
        const KeyList new_ids = ids != nullptr ? id_list(ids) : changed.default_ids(rows.size());
        first = static_cast<int64_t>(changed.next_id());
        put(changed, rows, new_ids, labels, options, Gallery::OnExistingId::kFail, progress);
      });
  if (status == TN_OK && ids == nullptr && first_id != nullptr) *first_id = first;
  return status;
}

tn_status tn_gallery_upsert(tn_gallery* gallery, const tn_matrix* vectors, const tn_keys* ids,
                            const tn_keys* labels, const tn_write_options* options) {
  return change(&tn_gallery::edit, gallery, options, [&](Gallery& changed, Progress& progress) {
    put(changed, row_input(changed, vectors, read_options(options).dtype), id_list(ids), labels,
        options, Gallery::OnExistingId::kReplace, progress);
  });
}

tn_status tn_gallery_remove(tn_gallery* gallery, const tn_keys* ids,
                            const tn_write_options* options) {
  return tn_gallery_remove_matching(gallery, ids, nullptr, nullptr, 0, options, nullptr);
}

tn_status tn_gallery_remove_matching(tn_gallery* gallery, const tn_keys* ids, const tn_keys* labels,
                                     const tn_value* where, int32_t missing_ok,
                                     const tn_write_options* options, size_t* removed) {
  size_t count = 0;
  const tn_status status =
      change(&tn_gallery::edit, gallery, options, [&](Gallery& changed, Progress& /*progress*/) {
        std::optional<KeyList> lists[2];
        if (ids != nullptr || (labels == nullptr && where == nullptr)) lists[0] = id_list(ids);
        if (labels != nullptr) lists[1].emplace(*labels, "labels", KeyList::Gaps::kForbidden);
        std::vector<Slot> passing;
        if (where != nullptr) passing = slots_to_remove(changed, *where, !lists[0] && !lists[1]);
        count = changed.remove(
            lists[0] ? &*lists[0] : nullptr, lists[1] ? &*lists[1] : nullptr,
            where != nullptr ? &passing : nullptr,
            missing_ok != 0 ? Gallery::OnMissing::kPassOver : Gallery::OnMissing::kFail);
      });
  if (status == TN_OK && removed != nullptr) *removed = count;
  return status;
}

tn_status tn_gallery_update_metadata(tn_gallery* gallery, const tn_keys* ids,
                                     const tn_value* metadata, const tn_write_options* options) {
  return change(&tn_gallery::add, gallery, options, [&](Gallery& changed, Progress& /*progress*/) {
    changed.update_metadata(id_list(ids), required(metadata, "metadata"));
  });
}

tn_status tn_gallery_set_threshold(tn_gallery* gallery, const float* threshold,
                                   const tn_write_options* options) {
  return api_call([&] {
    Turn turn = write_turn(gallery, read_options(options).progress);
    if (threshold != nullptr)
      require_score(turn.gallery().rows().metric(), *threshold, "threshold");
    gallery->set_threshold(threshold != nullptr ? std::optional(*threshold) : std::nullopt,
                           turn.progress());
  });
}

tn_status tn_gallery_relabel(tn_gallery* gallery, const tn_keys* ids, const tn_keys* labels,
                             const tn_write_options* options) {
  return change(&tn_gallery::edit, gallery, options, [&](Gallery& changed, Progress& /*progress*/) {
    const KeyList new_labels = label_list(labels);
    changed.require_apart_from_annex(nullptr, &new_labels);
    changed.relabel(id_list(ids), new_labels);
  });
}

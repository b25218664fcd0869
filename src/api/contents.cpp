// Reading what a gallery holds.
#include "api/boundary.hpp"
#include "gallery/copied_rows.hpp"
#include "search/filter.hpp"

using namespace truenear::core;

namespace {

void require_known(uint32_t fields) {
  if (fields >= 2 * TN_GET_METADATA) {
    fail_input("fields is ", fields, ", which is no combination of the TN_GET_* flags");
  }
}

}  // namespace

tn_status tn_gallery_describe(const tn_gallery* gallery, tn_gallery_info* info) {
  return api_call([&] {
    const Turn turn(required(gallery, "gallery"), FairLock::Access::kRead, {},
                    Turn::Check::kNothing);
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
         .model = gallery->model(),
         .next_id = contents.next_id(),
         .removed = rows.slot_count() - rows.live_count(),
         .path = gallery->path().empty() ? nullptr : gallery->path().c_str(),
         .writable = gallery->is_writable() ? 1 : 0,
         .annex_size = contents.annex() != nullptr ? contents.annex()->rows().live_count() : 0,
         .threshold = gallery->threshold().value_or(NAN),
         .dtype = rows.format().dtype},
        required(info, "info"));
  });
}

tn_status tn_gallery_get(const tn_gallery* gallery, const tn_keys* ids, uint32_t fields,
                         tn_rows** rows) {
  return api_call([&] {
    tn_rows*& output = required(rows, "rows");
    require_known(fields);
    const Turn turn = read_turn(gallery);
    const Gallery& contents = turn.gallery();
    output = ids != nullptr ? new CopiedRows(contents, fields, contents.slots_of(id_list(ids)))
                            : new CopiedRows(contents, fields);
  });
}

tn_status tn_gallery_find(const tn_gallery* gallery, const tn_value* where, uint32_t fields,
                          tn_rows** rows) {
  return api_call([&] {
    tn_rows*& output = required(rows, "rows");
    require_known(fields);
    const Turn turn = read_turn(gallery);
    const Corpus corpus(turn.gallery(), Corpus::Annex::kLeftOut);
    const Eligible eligible(corpus, {.where = where});
    output = new CopiedRows(turn.gallery(), fields,
                            fields != 0 ? eligible.slots() : std::vector<Slot>());
    output->count = eligible.count();
  });
}

tn_status tn_gallery_columns(const tn_gallery* gallery, tn_value** columns) {
  return api_call([&] {
    tn_value*& output = required(columns, "columns");
    const Turn turn(required(gallery, "gallery"), FairLock::Access::kRead, {},
                    Turn::Check::kNothing);
    const std::vector<Schema::Column> all = turn.gallery().schema().columns();
    auto values = std::make_unique<ValueTree>(TN_VALUE_OBJECT, all.size());
    for (size_t index = 0; index < all.size(); ++index)
      (*values)[index] = tn_string(values->keep(all[index].name), type_name(all[index].types));
    output = values.release();
  });
}

void tn_value_free(tn_value* value) { delete static_cast<ValueTree*>(value); }

tn_status tn_annex_get(const tn_gallery* gallery, uint32_t fields, tn_rows** rows) {
  return api_call([&] {
    tn_rows*& output = required(rows, "rows");
    require_known(fields);
    const Turn turn = read_turn(gallery);
    output = CopiedRows::of_annex(turn.gallery(), fields).release();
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

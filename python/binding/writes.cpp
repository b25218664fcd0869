// The calls that change a gallery.
#include <cstdint>
#include <optional>
#include <string>

#include "arrays.h"
#include "call.h"
#include "floats.h"
#include "gallery.h"
#include "keys.h"
#include "text.h"
#include "values.h"

namespace nb = nanobind;

namespace truenear::python {
namespace {

template <typename Write>
void change(const Gallery& gallery, nb::handle on_progress, const Write& write,
            const char* model = nullptr, tn_dtype dtype = TN_DTYPE_FLOAT32,
            const Value* metadata = nullptr) {
  gallery.require_own_transaction();
  run_with_options(on_progress, write, model, dtype, or_null(metadata));
}

int64_t add(Gallery& gallery, nb::handle vectors, const Keys* ids, const Keys* labels,
            const Value* metadata, const std::optional<std::string>& model,
            nb::handle on_progress) {
  const BorrowedMatrix matrix(vectors, gallery.rows);
  int64_t first_id = 0;
  const auto write = [&](const tn_write_options* options) {
    return tn_gallery_add(gallery.handle.get(), matrix.get(), OptionalKeys(ids).get(),
                          OptionalKeys(labels).get(), options, &first_id);
  };
  change(gallery, on_progress, write, text_or_null(model), matrix.dtype(), metadata);
  return first_id;
}

void upsert(Gallery& gallery, nb::handle vectors, const Keys& ids, const Keys* labels,
            const Value* metadata, const std::optional<std::string>& model,
            nb::handle on_progress) {
  const BorrowedMatrix matrix(vectors, gallery.rows);
  const tn_keys id_keys = ids.view();
  const auto write = [&](const tn_write_options* options) {
    return tn_gallery_upsert(gallery.handle.get(), matrix.get(), &id_keys,
                             OptionalKeys(labels).get(), options);
  };
  change(gallery, on_progress, write, text_or_null(model), matrix.dtype(), metadata);
}

size_t remove(Gallery& gallery, const Keys* ids, const Keys* labels, const Value* where,
              bool missing_ok, nb::handle on_progress) {
  size_t removed = 0;
  change(gallery, on_progress, [&](const tn_write_options* options) {
    return tn_gallery_remove_matching(gallery.handle.get(), OptionalKeys(ids).get(),
                                      OptionalKeys(labels).get(), or_null(where),
                                      missing_ok ? 1 : 0, options, &removed);
  });
  return removed;
}

void set_threshold(Gallery& gallery, std::optional<double> threshold) {
  const float kept = rounded(threshold.value_or(0));
  change(gallery, nb::none(), [&](const tn_write_options* options) {
    return tn_gallery_set_threshold(gallery.handle.get(), threshold ? &kept : nullptr, options);
  });
}

void relabel(Gallery& gallery, const Keys& ids, const Keys& labels, nb::handle on_progress) {
  const tn_keys id_keys = ids.view();
  const tn_keys label_keys = labels.view();
  change(gallery, on_progress, [&](const tn_write_options* options) {
    return tn_gallery_relabel(gallery.handle.get(), &id_keys, &label_keys, options);
  });
}

void update_metadata(Gallery& gallery, const Keys& ids, const Value& metadata,
                     nb::handle on_progress) {
  const tn_keys keys = ids.view();
  change(gallery, on_progress, [&](const tn_write_options* options) {
    return tn_gallery_update_metadata(gallery.handle.get(), &keys, metadata.get(), options);
  });
}

}  // namespace

void bind_writes(nb::class_<Gallery>& gallery) {
  const auto required = nb::arg();
  const auto nullable = nb::arg().none();
  gallery.def("add", &add, required, nullable, nullable, nullable, nullable, nullable)
      .def("upsert", &upsert, required, required, nullable, nullable, nullable, nullable)
      .def("remove", &remove, nullable, nullable, nullable, required, nullable)
      .def("update_metadata", &update_metadata, required, required, nullable)
      .def("set_threshold", &set_threshold, nullable)
      .def("relabel", &relabel, required, required, nullable);
}

}  // namespace truenear::python

// The calls that change a gallery.
#include <cstdint>
#include <optional>
#include <string>

#include "arrays.h"
#include "call.h"
#include "gallery.h"
#include "keys.h"
#include "text.h"

namespace nb = nanobind;

namespace truenear::python {
namespace {

int64_t add(Gallery& gallery, nb::handle vectors, const Keys* ids, const Keys* labels,
            const std::optional<std::string>& model, nb::handle on_progress) {
  const BorrowedMatrix matrix(vectors);
  int64_t first_id = 0;
  const auto write = [&](const tn_write_options* options) {
    return tn_gallery_add(gallery.handle.get(), matrix.get(), OptionalKeys(ids).get(),
                          OptionalKeys(labels).get(), options, &first_id);
  };
  run_with_options(on_progress, write, text_or_null(model));
  return first_id;
}

void upsert(Gallery& gallery, nb::handle vectors, const Keys& ids, const Keys* labels,
            const std::optional<std::string>& model, nb::handle on_progress) {
  const BorrowedMatrix matrix(vectors);
  const tn_keys id_keys = ids.view();
  const auto write = [&](const tn_write_options* options) {
    return tn_gallery_upsert(gallery.handle.get(), matrix.get(), &id_keys,
                             OptionalKeys(labels).get(), options);
  };
  run_with_options(on_progress, write, text_or_null(model));
}

void remove(Gallery& gallery, const Keys& ids, nb::handle on_progress) {
  const tn_keys id_keys = ids.view();
  run_with_options(on_progress, [&](const tn_write_options* options) {
    return tn_gallery_remove(gallery.handle.get(), &id_keys, options);
  });
}

void relabel(Gallery& gallery, const Keys& ids, const Keys& labels, nb::handle on_progress) {
  const tn_keys id_keys = ids.view();
  const tn_keys label_keys = labels.view();
  run_with_options(on_progress, [&](const tn_write_options* options) {
    return tn_gallery_relabel(gallery.handle.get(), &id_keys, &label_keys, options);
  });
}

}  // namespace

void bind_writes(nb::class_<Gallery>& gallery) {
  const auto required = nb::arg();
  const auto nullable = nb::arg().none();
  gallery.def("add", &add, required, nullable, nullable, nullable, nullable)
      .def("upsert", &upsert, required, required, nullable, nullable, nullable)
      .def("remove", &remove, required, nullable)
      .def("relabel", &relabel, required, required, nullable);
}

}  // namespace truenear::python

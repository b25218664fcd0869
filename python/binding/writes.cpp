// The calls that change a gallery.
#include <cstdint>

#include "arrays.h"
#include "call.h"
#include "gallery.h"
#include "keys.h"

namespace nb = nanobind;

namespace truenear::python {
namespace {

template <typename Write>
void run_write(Gallery& gallery, nb::handle on_progress, const Write& write) {
  Call call(on_progress);
  const tn_write_options options{.struct_size = sizeof(tn_write_options),
                                 .progress = call.progress()};
  call.run([&] { return write(gallery.handle.get(), &options); });
}

int64_t add(Gallery& gallery, nb::handle vectors, const Keys* ids, const Keys* labels,
            nb::handle on_progress) {
  const BorrowedMatrix matrix(vectors);
  int64_t first_id = 0;
  run_write(gallery, on_progress, [&](tn_gallery* handle, const tn_write_options* options) {
    return tn_gallery_add(handle, matrix.get(), OptionalKeys(ids).get(), OptionalKeys(labels).get(),
                          options, &first_id);
  });
  return first_id;
}

void upsert(Gallery& gallery, nb::handle vectors, const Keys& ids, const Keys* labels,
            nb::handle on_progress) {
  const BorrowedMatrix matrix(vectors);
  const tn_keys id_keys = ids.view();
  run_write(gallery, on_progress, [&](tn_gallery* handle, const tn_write_options* options) {
    return tn_gallery_upsert(handle, matrix.get(), &id_keys, OptionalKeys(labels).get(), options);
  });
}

void remove(Gallery& gallery, const Keys& ids, nb::handle on_progress) {
  const tn_keys id_keys = ids.view();
  run_write(gallery, on_progress, [&](tn_gallery* handle, const tn_write_options* options) {
    return tn_gallery_remove(handle, &id_keys, options);
  });
}

void relabel(Gallery& gallery, const Keys& ids, const Keys& labels, nb::handle on_progress) {
  const tn_keys id_keys = ids.view();
  const tn_keys label_keys = labels.view();
  run_write(gallery, on_progress, [&](tn_gallery* handle, const tn_write_options* options) {
    return tn_gallery_relabel(handle, &id_keys, &label_keys, options);
  });
}

}  // namespace

void bind_writes(nb::class_<Gallery>& gallery) {
  const auto required = nb::arg();
  const auto nullable = nb::arg().none();
  gallery.def("add", &add, required, nullable, nullable, nullable)
      .def("upsert", &upsert, required, required, nullable, nullable)
      .def("remove", &remove, required, nullable)
      .def("relabel", &relabel, required, required, nullable);
}

}  // namespace truenear::python

#include "gallery.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "arrays.h"
#include "call.h"
#include "errors.h"
#include "keys.h"

namespace nb = nanobind;

namespace truenear::python {
namespace {

Gallery create(size_t dim, const char* metric_name, const char* backend, size_t threads,
               const std::optional<std::string>& model) {
  tn_metric metric{};
  check(tn_metric_from_name(metric_name, &metric));
  const tn_gallery_options options{.struct_size = sizeof(tn_gallery_options),
                                   .backend = backend,
                                   .model = model ? model->c_str() : nullptr,
                                   .threads = threads};
  tn_gallery* gallery = nullptr;
  Call().run([&] { return tn_gallery_new(dim, metric, &options, &gallery); });
  return {.handle{gallery, {}}};
}

tn_gallery_info describe(const Gallery& gallery) {
  tn_gallery_info info{};
  info.struct_size = sizeof(info);
  Call().run([&] { return tn_gallery_describe(gallery.handle.get(), &info); });
  return info;
}

nb::tuple settings(const Gallery& gallery) {
  const tn_gallery_info info = describe(gallery);
  const nb::object model = info.model != nullptr ? nb::object(nb::str(info.model)) : nb::none();
  return nb::make_tuple(info.dim, tn_metric_name(info.metric), info.threads, model);
}

bool contains(const Gallery& gallery, const Keys& id) {
  if (id.size() != 1) {
    throw nb::value_error("expected one id");
  }
  const tn_keys keys = id.view();
  uint8_t found = 0;
  Call().run([&] { return tn_gallery_contains(gallery.handle.get(), &keys, &found); });
  return found != 0;
}

struct OwnedRows {
  const tn_rows* rows;
  nb::capsule owner;
};

OwnedRows get(const Gallery& gallery, const Keys* ids, uint32_t fields) {
  const OptionalKeys keys(ids);
  tn_rows* rows = nullptr;
  Call().run([&] { return tn_gallery_get(gallery.handle.get(), keys.get(), fields, &rows); });
  return {.rows = rows, .owner = nb::capsule(rows, [](void* owned) noexcept {
                          tn_rows_free(static_cast<tn_rows*>(owned));
                        })};
}

nb::object vectors(const Gallery& gallery, const Keys& ids) {
  const auto [rows, owner] = get(gallery, &ids, TN_GET_VECTORS);
  return view_of(rows->vectors, Shape::table(rows->count, rows->dim), owner);
}

nb::object all_ids(const Gallery& gallery) {
  const auto [rows, owner] = get(gallery, nullptr, TN_GET_IDS);
  return keys_to_array(rows->ids, Shape::flat(rows->count), owner);
}

nb::object all_labels(const Gallery& gallery) {
  const auto [rows, owner] = get(gallery, nullptr, TN_GET_LABELS);
  return keys_to_array(rows->labels, Shape::flat(rows->count), owner);
}

}  // namespace

// Without the GIL, because a back end may wait for threads that log.
void Gallery::Free::operator()(tn_gallery* gallery) const {
  Call().run([&] {
    tn_gallery_free(gallery);
    return TN_OK;
  });
}

nb::class_<Gallery> bind_gallery(nb::module_& module) {
  return nb::class_<Gallery>(module, "Gallery")
      .def_static("create", &create, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none())
      .def("settings", &settings)
      .def("size", [](const Gallery& gallery) { return describe(gallery).size; })
      .def("backend", [](const Gallery& gallery) { return describe(gallery).backend; })
      .def("contains", &contains)
      .def("vectors", &vectors)
      .def("ids", &all_ids)
      .def("labels", &all_labels);
}

}  // namespace truenear::python

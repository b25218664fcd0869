#include "gallery.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "arrays.h"
#include "call.h"
#include "device_module.h"
#include "errors.h"
#include "keys.h"
#include "text.h"
#include "values.h"

namespace nb = nanobind;

namespace truenear::python {
namespace {

tn_gallery_options options_from(const std::optional<std::string>& model, const char* backend,
                                size_t threads, const DeviceModule* module) {
  return {.struct_size = sizeof(tn_gallery_options),
          .backend = backend,
          .model = text_or_null(model),
          .threads = threads,
          .module = module != nullptr ? module->handle.get() : nullptr};
}

tn_gallery_info describe(const Gallery& gallery) {
  tn_gallery_info info{};
  info.struct_size = sizeof(info);
  Call().run([&] { return tn_gallery_describe(gallery.handle.get(), &info); });
  return info;
}

Gallery adopt(tn_gallery* handle) {
  Gallery gallery{.handle{handle, {}}};
  const tn_gallery_info info = describe(gallery);
  gallery.rows = {info.dtype, info.dim};
  return gallery;
}

Gallery create(const std::optional<nb::bytes>& path, size_t dim, const char* metric_name,
               const char* dtype_name, uint64_t next_id, const std::optional<std::string>& model,
               const char* backend, size_t threads, const DeviceModule* module) {
  tn_metric metric{};
  check(tn_metric_from_name(metric_name, &metric));
  tn_gallery_options options = options_from(model, backend, threads, module);
  options.next_id = next_id;
  check(tn_dtype_from_name(dtype_name, &options.dtype));
  tn_gallery* gallery = nullptr;
  Call().run([&, name = path ? path->c_str() : nullptr] {
    return name != nullptr ? tn_gallery_create(name, dim, metric, &options, &gallery)
                           : tn_gallery_new(dim, metric, &options, &gallery);
  });
  return adopt(gallery);
}

Gallery open(const nb::bytes& path, bool writable, const std::optional<std::string>& model,
             const char* backend, size_t threads, const DeviceModule* module,
             nb::handle on_progress) {
  Call call(on_progress);
  tn_gallery_options options = options_from(model, backend, threads, module);
  options.progress = call.progress();
  tn_gallery* gallery = nullptr;
  call.run([&, name = path.c_str()] {
    return tn_gallery_open(name, writable ? TN_OPEN_WRITE : TN_OPEN_READ, &options, &gallery);
  });
  return adopt(gallery);
}

Gallery share(const nb::bytes& path, size_t dim, const char* metric_name, const char* dtype_name,
              double timeout, const std::optional<std::string>& model, const char* backend,
              size_t threads, const DeviceModule* module, nb::handle on_progress) {
  tn_metric metric{};
  check(tn_metric_from_name(metric_name, &metric));
  Call call(on_progress);
  tn_gallery_options options = options_from(model, backend, threads, module);
  check(tn_dtype_from_name(dtype_name, &options.dtype));
  options.progress = call.progress();
  tn_gallery* gallery = nullptr;
  call.run([&, name = path.c_str()] {
    return tn_gallery_share(name, dim, metric, timeout, &options, &gallery);
  });
  return adopt(gallery);
}

nb::tuple settings(const Gallery& gallery) {
  const tn_gallery_info info = describe(gallery);
  return nb::make_tuple(info.dim, tn_metric_name(info.metric), tn_dtype_name(info.dtype),
                        info.threads, optional_text(info.path, PyUnicode_DecodeFSDefault),
                        info.writable != 0);
}

std::optional<float> threshold(const Gallery& gallery) {
  const float kept = describe(gallery).threshold;
  return std::isnan(kept) ? std::nullopt : std::optional(kept);
}

nb::tuple key_kinds(const Gallery& gallery) {
  const auto name = [](tn_key_kind kind) {
    const char* with_values = kind == TN_KEYS_INT64 ? "integer" : "string";
    return optional_text(kind == TN_KEYS_NONE ? nullptr : with_values);
  };
  const tn_gallery_info info = describe(gallery);
  return nb::make_tuple(name(info.id_kind), name(info.label_kind));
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

OwnedRows own(tn_rows* rows) {
  return {.rows = rows, .owner = nb::capsule(rows, [](void* owned) noexcept {
                          tn_rows_free(static_cast<tn_rows*>(owned));
                        })};
}

OwnedRows get(const Gallery& gallery, const Keys* ids, uint32_t fields) {
  const OptionalKeys keys(ids);
  tn_rows* rows = nullptr;
  Call().run([&] { return tn_gallery_get(gallery.handle.get(), keys.get(), fields, &rows); });
  return own(rows);
}

OwnedRows permanent(const Gallery& gallery, uint32_t fields) {
  return get(gallery, nullptr, fields);
}

OwnedRows find(const Gallery& gallery, const Value* where, uint32_t fields) {
  tn_rows* rows = nullptr;
  Call().run([&] { return tn_gallery_find(gallery.handle.get(), or_null(where), fields, &rows); });
  return own(rows);
}

OwnedRows provisional(const Gallery& gallery, uint32_t fields) {
  tn_rows* rows = nullptr;
  Call().run([&] { return tn_annex_get(gallery.handle.get(), fields, &rows); });
  return own(rows);
}

// As bytes, since NumPy lacks some of the types.
nb::object vectors_of(const OwnedRows& copy) {
  const RowType type{copy.rows->dtype, copy.rows->dim};
  return view_of(static_cast<const uint8_t*>(copy.rows->elements),
                 Shape::table(copy.rows->count, type.bytes()), copy.owner);
}

nb::object ids_of(const OwnedRows& copy) {
  return keys_to_array(copy.rows->ids, Shape::flat(copy.rows->count), copy.owner);
}

nb::object labels_of(const OwnedRows& copy) {
  return keys_to_array(copy.rows->labels, Shape::flat(copy.rows->count), copy.owner);
}

nb::object metadata_of(const OwnedRows& copy) {
  return copy.rows->metadata != nullptr ? to_python(*copy.rows->metadata) : nb::none();
}

// In one call, so that they are of one state.
nb::object rows(const Gallery& gallery, const Value* where, bool with_vectors, bool with_metadata) {
  const OwnedRows copy =
      find(gallery, where,
           TN_GET_IDS | TN_GET_LABELS | (with_vectors ? uint32_t{TN_GET_ELEMENTS} : 0U) |
               (with_metadata ? uint32_t{TN_GET_METADATA} : 0U));
  return nb::make_tuple(with_vectors ? vectors_of(copy) : nb::none(), ids_of(copy), labels_of(copy),
                        metadata_of(copy));
}

nb::object columns(const Gallery& gallery) {
  tn_value* found = nullptr;
  Call().run([&] { return tn_gallery_columns(gallery.handle.get(), &found); });
  return take_value(found);
}

nb::object all_with_thresholds(const OwnedRows& copy) {
  return nb::make_tuple(vectors_of(copy), ids_of(copy), labels_of(copy),
                        view_of(copy.rows->thresholds, Shape::flat(copy.rows->count), copy.owner));
}

nb::object vectors(const Gallery& gallery, const Keys& ids) {
  return vectors_of(get(gallery, &ids, TN_GET_ELEMENTS));
}

// The method that copies `fields` of the permanent or provisional rows, and converts them.
auto reader(OwnedRows (*copy)(const Gallery&, uint32_t), uint32_t fields,
            nb::object (*convert)(const OwnedRows&)) {
  return [=](const Gallery& gallery) { return convert(copy(gallery, fields)); };
}

constexpr uint32_t kAllFields = TN_GET_ELEMENTS | TN_GET_IDS | TN_GET_LABELS;

}  // namespace

// Without the GIL, because closing a file writes to it, and a back end may wait for threads that
// log.
void Gallery::Free::operator()(tn_gallery* gallery) const {
  Call().run([&] {
    tn_gallery_free(gallery);
    return TN_OK;
  });
}

nb::class_<Gallery> bind_gallery(nb::module_& module) {
  const auto required = nb::arg();
  const auto nullable = nb::arg().none();
  return nb::class_<Gallery>(module, "Gallery")
      .def_static("create", &create, nullable, required, required, required, required, nullable,
                  required, required, nullable)
      .def_static("open", &open, required, required, nullable, required, required, nullable,
                  nullable)
      .def_static("share", &share, required, required, required, required, required, nullable,
                  required, required, nullable, nullable)
      .def("settings", &settings)
      .def("model", [](const Gallery& gallery) { return optional_text(describe(gallery).model); })
      .def("threshold", &threshold)
      .def("key_kinds", &key_kinds)
      .def("next_id", [](const Gallery& gallery) { return describe(gallery).next_id; })
      .def("removed", [](const Gallery& gallery) { return describe(gallery).removed; })
      .def("size", [](const Gallery& gallery) { return describe(gallery).size; })
      .def("backend", [](const Gallery& gallery) { return describe(gallery).backend; })
      .def("contains", &contains)
      .def("vectors", &vectors)
      .def("metadata",
           [](const Gallery& gallery, const Keys& ids) {
             return metadata_of(get(gallery, &ids, TN_GET_METADATA));
           })
      .def("columns", &columns)
      .def(
          "count",
          [](const Gallery& gallery, const Value* where) {
            return find(gallery, where, 0).rows->count;
          },
          nullable)
      .def("rows", &rows, nullable, required, required)
      .def("ids", reader(permanent, TN_GET_IDS, ids_of))
      .def("labels", reader(permanent, TN_GET_LABELS, labels_of))
      .def("annex_size", [](const Gallery& gallery) { return describe(gallery).annex_size; })
      .def("annex_rows", reader(provisional, kAllFields, all_with_thresholds))
      .def("annex_vectors", reader(provisional, TN_GET_ELEMENTS, vectors_of))
      .def("annex_ids", reader(provisional, TN_GET_IDS, ids_of))
      .def("annex_labels", reader(provisional, TN_GET_LABELS, labels_of));
}

}  // namespace truenear::python

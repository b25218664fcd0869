#include "files.h"

#include <memory>
#include <span>

#include "call.h"
#include "text.h"

namespace nb = nanobind;

namespace truenear::python {
namespace {

void save(const Gallery& gallery, const nb::bytes& path, nb::handle on_progress) {
  gallery.require_own_transaction();
  run_with_options(on_progress, [&, name = path.c_str()](const tn_write_options* options) {
    return tn_gallery_save(gallery.handle.get(), name, options);
  });
}

void optimize(Gallery& gallery, nb::handle on_progress) {
  run_with_options(on_progress, [&](const tn_write_options* options) {
    return tn_gallery_optimize(gallery.handle.get(), options);
  });
}

void compact(Gallery& gallery, nb::handle on_progress) {
  run_with_options(on_progress, [&](const tn_write_options* options) {
    return tn_gallery_compact(gallery.handle.get(), options);
  });
}

void refresh(Gallery& gallery, nb::handle on_progress) {
  run_with_options(on_progress, [&](const tn_write_options* options) {
    return tn_gallery_refresh(gallery.handle.get(), options);
  });
}

void close(Gallery& gallery) {
  Call().run([&] { return tn_gallery_close(gallery.handle.get()); });
}

nb::tuple texts(std::span<const char* const> lines) {
  nb::list list;
  for (const char* line : lines) {
    list.append(optional_text(line));
  }
  return nb::tuple(list);
}

template <typename Inspect>
nb::tuple report_of(nb::handle on_progress, const Inspect& inspect) {
  tn_file_report* report = nullptr;
  run_with_options(on_progress,
                   [&](const tn_write_options* options) { return inspect(options, &report); });
  const std::unique_ptr<tn_file_report, void (*)(tn_file_report*)> owner(report,
                                                                         tn_file_report_free);
  return nb::make_tuple(report->rows, texts({report->damage, report->damage_count}),
                        texts({report->notes, report->note_count}));
}

nb::tuple verify(const nb::bytes& path, nb::handle on_progress) {
  const char* name = path.c_str();
  return report_of(on_progress, [&](const tn_write_options* options, tn_file_report** report) {
    return tn_verify(name, options, report);
  });
}

nb::tuple salvage(const nb::bytes& path, const nb::bytes& destination, nb::handle on_progress) {
  const char* from = path.c_str();
  const char* to = destination.c_str();
  return report_of(on_progress, [&](const tn_write_options* options, tn_file_report** report) {
    return tn_salvage(from, to, options, report);
  });
}

}  // namespace

void bind_files(nb::module_& module, nb::class_<Gallery>& gallery) {
  const auto required = nb::arg();
  const auto nullable = nb::arg().none();
  module.def("verify", &verify, required, nullable)
      .def("salvage", &salvage, required, required, nullable);
  gallery.def("save", &save, required, nullable)
      .def("optimize", &optimize, nullable)
      .def("compact", &compact, nullable)
      .def("refresh", &refresh, nullable)
      .def("close", &close);
}

}  // namespace truenear::python

// Naming queries.
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "arrays.h"
#include "call.h"
#include "errors.h"
#include "floats.h"
#include "gallery.h"
#include "keys.h"
#include "owned.h"
#include "result.h"
#include "text.h"

namespace nb = nanobind;

namespace truenear::python {
namespace {

using Matches = Owned<tn_matches, tn_matches_free>;

// `tracks` has each query's number among `track_count`.
Matches identify(const Gallery& gallery, nb::handle queries, std::optional<double> threshold,
                 double margin, bool one_to_one, bool explain,
                 const std::optional<Keys::Column<size_t>>& tracks, size_t track_count,
                 const Filters* filters, const std::optional<std::string>& model,
                 nb::handle on_progress) {
  const BorrowedMatrix matrix(queries, gallery.rows);
  if (tracks && tracks->size() != matrix.get()->rows) {
    throw nb::value_error("expected a track for each query");
  }
  Call call(on_progress);
  auto options = options_with<tn_identify_options>(filters, call.progress());
  options.dtype = matrix.dtype();
  options.margin = rounded(margin);
  options.one_to_one = one_to_one ? 1 : 0;
  options.decide_only = explain ? 0 : 1;
  options.model = text_or_null(model);
  options.tracks = tracks ? tracks->data() : nullptr;
  options.track_count = track_count;
  options.uses_own_threshold = threshold ? 0 : 1;
  tn_matches* matches = nullptr;
  call.run([&] {
    return tn_gallery_identify(gallery.handle.get(), matrix.get(), rounded(threshold.value_or(0)),
                               &options, &matches);
  });
  return Matches(matches);
}

// `pooled` is contiguous, with a row for each track.
void pool_tracks(nb::handle vectors, const char* metric_name, const Keys::Column<size_t>& tracks,
                 nb::handle pooled) {
  const BorrowedMatrix matrix(vectors);
  const BorrowedMatrix means(pooled, PyBUF_WRITABLE | PyBUF_C_CONTIGUOUS);
  if (tracks.size() != matrix.get()->rows || means.get()->dim != matrix.get()->dim) {
    throw nb::value_error("expected a track for each vector, and room for their means");
  }
  tn_metric metric{};
  check(tn_metric_from_name(metric_name, &metric));
  Call().run([&] {
    return tn_pool_tracks(matrix.get(), metric, tracks.data(), means.get()->rows,
                          means.writable_data());
  });
}

nb::tuple reason_names() {
  nb::list names;
  for (tn_reason reason = 0; tn_reason_name(reason) != nullptr; ++reason) {
    names.append(tn_reason_name(reason));
  }
  return nb::tuple(names);
}

}  // namespace

void bind_identity(nb::module_& module, nb::class_<Gallery>& gallery) {
  const auto required = nb::arg();
  const auto nullable = nb::arg().none();
  module.attr("REASONS") = reason_names();
  module.def("pool_tracks", &pool_tracks);
  nb::class_<Matches>(module, "Matches")
      .def("labels", Matches::objects(&tn_matches::labels))
      .def("reasons", Matches::values(&tn_matches::reasons))
      .def("candidate_labels", Matches::objects(&tn_matches::candidate_labels))
      .def("scores", Matches::values(&tn_matches::scores))
      .def("ids", Matches::keys(&tn_matches::ids))
      .def("provisional", Matches::flags(&tn_matches::provisional))
      .def("runner_up_labels", Matches::objects(&tn_matches::runner_up_labels))
      .def("runner_up_scores", Matches::values(&tn_matches::runner_up_scores))
      .def("stats", [](const Matches& self) { return stats_of(*self); });
  gallery.def("identify", &identify, required, nullable, required, required, required, nullable,
              required, nullable, nullable, nullable);
}

}  // namespace truenear::python

// A gallery against itself.
#include <cstddef>
#include <optional>
#include <string>

#include "arrays.h"
#include "call.h"
#include "floats.h"
#include "gallery.h"
#include "owned.h"
#include "result.h"
#include "text.h"

namespace nb = nanobind;

namespace truenear::python {
namespace {

using Calibration = Owned<tn_calibration, tn_calibration_free>;
using Clusters = Owned<tn_clusters, tn_clusters_free>;
using Pairs = Owned<tn_pairs, tn_pairs_free>;

// Runs function(gallery, arguments..., options, &output).
template <typename Output, typename Function, typename... Arguments>
Output* survey(Function function, const Gallery& gallery, const Filters* filters,
               nb::handle on_progress, Arguments... arguments) {
  Call call(on_progress);
  const auto options = options_with<tn_survey_options>(filters, call.progress());
  Output* output = nullptr;
  call.run([&] { return function(gallery.handle.get(), arguments..., &options, &output); });
  return output;
}

Calibration calibrate(const Gallery& gallery, std::optional<double> false_accept_rate,
                      nb::handle strangers, const std::optional<std::string>& model,
                      nb::handle on_progress) {
  std::optional<BorrowedMatrix> held_out;
  if (!strangers.is_none()) held_out.emplace(strangers, gallery.rows);
  const auto run = [&](const tn_gallery* handle, const tn_survey_options* given,
                       tn_calibration** output) {
    tn_survey_options options = *given;
    options.strangers = held_out ? held_out->get() : nullptr;
    options.dtype = held_out ? held_out->dtype() : TN_DTYPE_FLOAT32;
    options.model = text_or_null(model);
    return tn_gallery_calibrate(handle, false_accept_rate.value_or(TN_STRICTEST_RATE), &options,
                                output);
  };
  return Calibration(survey<tn_calibration>(run, gallery, nullptr, on_progress));
}

Pairs pairs(const Gallery& gallery, double threshold, const Filters* filters,
            tn_pair_cursor* cursor, nb::handle on_progress) {
  return Pairs(survey<tn_pairs>(tn_gallery_pairs, gallery, filters, on_progress, rounded(threshold),
                                cursor));
}

// The drops and the clashes.
nb::tuple duplicates(const Gallery& gallery, double threshold, const Filters* filters,
                     nb::handle on_progress) {
  tn_pairs* clashing = nullptr;
  const auto run = [&](const tn_gallery* handle, const tn_survey_options* options,
                       tn_pairs** drops) {
    return tn_gallery_duplicates(handle, rounded(threshold), options, drops, &clashing);
  };
  Pairs drops(survey<tn_pairs>(run, gallery, filters, on_progress));
  Pairs clashes(clashing);
  return nb::make_tuple(std::move(drops), std::move(clashes));
}

// With a cursor, it gives one page.
Hits neighbors(const Gallery& gallery, size_t k, bool other_labels, const Filters* filters,
               tn_pair_cursor* cursor, nb::handle on_progress) {
  const auto run = [&](const tn_gallery* handle, const tn_survey_options* given,
                       tn_result** output) {
    tn_survey_options options = *given;
    options.other_labels = other_labels ? 1 : 0;
    return cursor != nullptr ? tn_gallery_neighbors_page(handle, k, cursor, &options, output)
                             : tn_gallery_neighbors(handle, k, &options, output);
  };
  return hits_as_table(survey<tn_result>(run, gallery, filters, on_progress));
}

Clusters cluster(const Gallery& gallery, double threshold, size_t min_size, const Filters* filters,
                 nb::handle on_progress) {
  return Clusters(survey<tn_clusters>(tn_gallery_cluster, gallery, filters, on_progress,
                                      rounded(threshold), min_size));
}

nb::tuple summary(const Calibration& self) {
  return nb::make_tuple(self->threshold, self->false_accept_rate, self->miss_rate,
                        self->rows_needed, self->target_rate);
}

nb::object suspects(nb::pointer_and_handle<Calibration> self) {
  const tn_calibration& calibration = **self.p;
  return view_of(calibration.suspects, Shape::flat(calibration.suspect_count), self.h);
}

nb::object stranger_scores(nb::pointer_and_handle<Calibration> self) {
  const tn_calibration& calibration = **self.p;
  return view_of(calibration.stranger_scores, Shape::flat(calibration.stranger_count), self.h);
}

void bind_outputs(nb::module_& module) {
  nb::class_<Calibration>(module, "Calibration")
      .def("summary", &summary)
      .def("ids", Calibration::keys(&tn_calibration::ids))
      .def("labels", Calibration::keys(&tn_calibration::labels))
      .def("own_scores", Calibration::values(&tn_calibration::own_scores))
      .def("other_scores", Calibration::values(&tn_calibration::other_scores))
      .def("other_ids", Calibration::keys(&tn_calibration::other_ids))
      .def("other_labels", Calibration::keys(&tn_calibration::other_labels))
      .def("suspects", &suspects)
      .def("stranger_scores", &stranger_scores)
      .def("same_person_left", Calibration::objects(&tn_calibration::same_person_left))
      .def("same_person_right", Calibration::objects(&tn_calibration::same_person_right));
  nb::class_<Pairs>(module, "Pairs")
      .def("scores", Pairs::values(&tn_pairs::scores))
      .def("left_ids", Pairs::keys(&tn_pairs::left_ids))
      .def("right_ids", Pairs::keys(&tn_pairs::right_ids))
      .def("left_labels", Pairs::keys(&tn_pairs::left_labels))
      .def("right_labels", Pairs::keys(&tn_pairs::right_labels));
  nb::class_<Clusters>(module, "Clusters")
      .def("ids", Clusters::keys(&tn_clusters::ids))
      .def("labels", Clusters::keys(&tn_clusters::labels))
      .def("clusters", Clusters::values(&tn_clusters::clusters))
      .def("core", Clusters::flags(&tn_clusters::core));
}

}  // namespace

void bind_survey(nb::module_& module, nb::class_<Gallery>& gallery) {
  const auto required = nb::arg();
  const auto nullable = nb::arg().none();
  bind_outputs(module);
  nb::class_<tn_pair_cursor>(module, "PairCursor")
      .def_static("start", [] { return tn_pair_cursor{}; })
      .def("done", [](const tn_pair_cursor& self) { return self.done != 0; })
      .def("share_done", [](const tn_pair_cursor& self) { return self.share_done; });
  gallery.def("calibrate", &calibrate, nullable, nullable, nullable, nullable)
      .def("pairs", &pairs, required, nullable, nullable, nullable)
      .def("duplicates", &duplicates, required, nullable, nullable)
      .def("neighbors", &neighbors, required, required, nullable, nullable, nullable)
      .def("cluster", &cluster, required, required, nullable, nullable);
}

}  // namespace truenear::python

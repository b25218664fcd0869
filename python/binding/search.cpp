// Top-k and range search.
#include <cstddef>

#include "arrays.h"
#include "call.h"
#include "gallery.h"
#include "keys.h"
#include "result.h"

namespace nb = nanobind;

namespace truenear::python {
namespace {

struct Filters {
  OptionalKeys only_ids;
  OptionalKeys only_labels;
  OptionalKeys exclude_ids;
};

// `search` is tn_gallery_search with k as its limit, or tn_gallery_search_range with a threshold.
template <typename Search, typename Limit>
tn_result* run_search(Search search, const Gallery& gallery, const BorrowedMatrix& queries,
                      Limit limit, const Filters& filters, nb::handle on_progress) {
  Call call(on_progress);
  const tn_search_options options{.struct_size = sizeof(tn_search_options),
                                  .only_ids = filters.only_ids.get(),
                                  .only_labels = filters.only_labels.get(),
                                  .exclude_ids = filters.exclude_ids.get(),
                                  .progress = call.progress()};
  tn_result* result = nullptr;
  call.run([&] { return search(gallery.handle.get(), queries.get(), limit, &options, &result); });
  return result;
}

Hits search_top(const Gallery& gallery, nb::handle queries, size_t k, const Keys* only_ids,
                const Keys* only_labels, const Keys* exclude_ids, nb::handle on_progress) {
  const BorrowedMatrix matrix(queries);
  const Filters filters{OptionalKeys(only_ids), OptionalKeys(only_labels),
                        OptionalKeys(exclude_ids)};
  tn_result* result = run_search(tn_gallery_search, gallery, matrix, k, filters, on_progress);
  return matrix.is_single_vector() ? hits_as_list(result) : hits_as_table(result);
}

Hits search_range(const Gallery& gallery, nb::handle queries, double threshold,
                  const Keys* only_ids, const Keys* only_labels, const Keys* exclude_ids,
                  nb::handle on_progress) {
  const BorrowedMatrix matrix(queries);
  const Filters filters{OptionalKeys(only_ids), OptionalKeys(only_labels),
                        OptionalKeys(exclude_ids)};
  // Rounded to nearest, as scores are. Rounding is monotonic, so no row whose float64 score passes
  // is lost, and a score printed with float32's digits finds its own row.
  const auto rounded = static_cast<float>(threshold);
  return hits_as_list(
      run_search(tn_gallery_search_range, gallery, matrix, rounded, filters, on_progress));
}

}  // namespace

void bind_search(nb::class_<Gallery>& gallery) {
  const auto required = nb::arg();
  const auto nullable = nb::arg().none();
  gallery.def("search", &search_top, required, required, nullable, nullable, nullable, nullable)
      .def("search_range", &search_range, required, required, nullable, nullable, nullable,
           nullable);
}

}  // namespace truenear::python

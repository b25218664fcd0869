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

// `search` is tn_gallery_search with k as its limit, or tn_gallery_search_range with a threshold.
template <typename Search, typename Limit>
tn_result* run_search(Search search, const Gallery& gallery, const BorrowedMatrix& queries,
                      Limit limit, const Filters& filters, bool distinct, nb::handle on_progress) {
  Call call(on_progress);
  auto options = filters.options<tn_search_options>(call.progress());
  options.distinct = distinct ? 1 : 0;
  tn_result* result = nullptr;
  call.run([&] { return search(gallery.handle.get(), queries.get(), limit, &options, &result); });
  return result;
}

Hits search_top(const Gallery& gallery, nb::handle queries, size_t k, const Keys* only_ids,
                const Keys* only_labels, const Keys* exclude_ids, bool distinct,
                nb::handle on_progress) {
  const BorrowedMatrix matrix(queries);
  const Filters filters(only_ids, only_labels, exclude_ids);
  tn_result* result =
      run_search(tn_gallery_search, gallery, matrix, k, filters, distinct, on_progress);
  return matrix.is_single_vector() ? hits_as_list(result) : hits_as_table(result);
}

Hits search_range(const Gallery& gallery, nb::handle queries, double threshold,
                  const Keys* only_ids, const Keys* only_labels, const Keys* exclude_ids,
                  bool distinct, nb::handle on_progress) {
  const BorrowedMatrix matrix(queries);
  const Filters filters(only_ids, only_labels, exclude_ids);
  // Rounded to nearest, as scores are. Rounding is monotonic, so no row whose float64 score passes
  // is lost, and a score printed with float32's digits finds its own row.
  const auto rounded = static_cast<float>(threshold);
  return hits_as_list(run_search(tn_gallery_search_range, gallery, matrix, rounded, filters,
                                 distinct, on_progress));
}

}  // namespace

void bind_search(nb::class_<Gallery>& gallery) {
  const auto required = nb::arg();
  const auto nullable = nb::arg().none();
  gallery
      .def("search", &search_top, required, required, nullable, nullable, nullable, required,
           nullable)
      .def("search_range", &search_range, required, required, nullable, nullable, nullable,
           required, nullable);
}

}  // namespace truenear::python

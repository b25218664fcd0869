// Top-k and range search.
#include <cstddef>
#include <optional>
#include <string>

#include "arrays.h"
#include "call.h"
#include "floats.h"
#include "gallery.h"
#include "keys.h"
#include "result.h"
#include "text.h"

namespace nb = nanobind;

namespace truenear::python {
namespace {

using Model = std::optional<std::string>;

// Runs search(options, &result).
template <typename Search>
tn_result* run_search(const BorrowedMatrix& queries, const Filters* filters, bool distinct,
                      const Model& model, nb::handle on_progress, const Search& search) {
  Call call(on_progress);
  auto options = options_with<tn_search_options>(filters, call.progress());
  options.dtype = queries.dtype();
  options.distinct = distinct ? 1 : 0;
  options.model = text_or_null(model);
  tn_result* result = nullptr;
  call.run([&] { return search(&options, &result); });
  return result;
}

Hits search_top(const Gallery& gallery, nb::handle queries, size_t k, const Filters* filters,
                bool distinct, const Model& model, nb::handle on_progress) {
  const BorrowedMatrix matrix(queries, gallery.rows);
  const auto search = [&](const tn_search_options* options, tn_result** result) {
    return tn_gallery_search(gallery.handle.get(), matrix.get(), k, options, result);
  };
  tn_result* result = run_search(matrix, filters, distinct, model, on_progress, search);
  return matrix.is_single_vector() ? hits_as_list(result) : hits_as_table(result);
}

// With a first query, it gives one page.
Hits search_range(const Gallery& gallery, nb::handle queries, double threshold,
                  const Filters* filters, bool distinct, const Model& model,
                  std::optional<size_t> first_query, nb::handle on_progress) {
  const BorrowedMatrix matrix(queries, gallery.rows);
  const auto search = [&, limit = rounded(threshold)](const tn_search_options* options,
                                                      tn_result** result) {
    return first_query ? tn_gallery_search_range_page(gallery.handle.get(), matrix.get(),
                                                      *first_query, limit, options, result)
                       : tn_gallery_search_range(gallery.handle.get(), matrix.get(), limit, options,
                                                 result);
  };
  return hits_as_list(run_search(matrix, filters, distinct, model, on_progress, search));
}

}  // namespace

void bind_search(nb::class_<Gallery>& gallery) {
  const auto required = nb::arg();
  const auto nullable = nb::arg().none();
  gallery.def("search", &search_top, required, required, nullable, required, nullable, nullable)
      .def("search_range", &search_range, required, required, nullable, required, nullable,
           nullable, nullable);
}

}  // namespace truenear::python

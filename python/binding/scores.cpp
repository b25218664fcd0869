// The dense score matrix.
#include <cstddef>
#include <optional>
#include <string>

#include "arrays.h"
#include "call.h"
#include "gallery.h"
#include "text.h"

namespace nb = nanobind;

namespace truenear::python {
namespace {

// Returns the gallery's size. If `any_size`, that need not be the width of `out`, and nothing is
// written when it is larger.
size_t scores(const Gallery& gallery, nb::handle queries, nb::handle out, bool any_size,
              const std::optional<std::string>& model, nb::handle on_progress) {
  const BorrowedMatrix matrix(queries, gallery.rows);
  const BorrowedMatrix destination(out, PyBUF_WRITABLE);
  const tn_matrix& layout = *destination.get();
  if (layout.rows != matrix.get()->rows) {
    throw nb::value_error("expected a row of scores for each query");
  }
  // The stride of an array with a single row, or with no values, may be anything.
  const bool has_stride = layout.rows > 1 && layout.dim > 0;
  Call call(on_progress);
  const tn_scores_options options{
      .struct_size = sizeof(tn_scores_options),
      .query_stride = has_stride ? static_cast<size_t>(layout.row_stride) : 0,
      .progress = call.progress(),
      .model = text_or_null(model),
      .dtype = matrix.dtype()};
  size_t row_count = layout.dim;
  call.run([&] {
    return tn_gallery_scores(gallery.handle.get(), matrix.get(), destination.writable_data(),
                             layout.dim, &options, any_size ? &row_count : nullptr);
  });
  return row_count;
}

}  // namespace

void bind_scores(nb::class_<Gallery>& gallery) {
  gallery.def("scores", &scores, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(),
              nb::arg().none());
}

}  // namespace truenear::python

#ifndef TRUENEAR_CPP_SEARCH_HPP
#define TRUENEAR_CPP_SEARCH_HPP

#include <cstddef>

#include "gallery.hpp"
#include "matrix_view.hpp"
#include "metric.hpp"
#include "options.hpp"
#include "result.hpp"

TRUENEAR_NAMESPACE_BEGIN

// The k best of the vectors for each query; ids are row numbers. To search the same vectors more
// than once, keep a Gallery.
[[nodiscard]] inline Result search(const MatrixView& vectors, const MatrixView& queries,
                                   std::size_t k = 10, Metric metric = Metric::cosine,
                                   const GalleryOptions& options = {}) {
  Gallery gallery(vectors.dim(), metric, options);
  gallery.add(vectors);
  return gallery.search(queries, k);
}

TRUENEAR_NAMESPACE_END

#endif

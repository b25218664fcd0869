#ifndef TRUENEAR_CPP_TRACKS_HPP
#define TRUENEAR_CPP_TRACKS_HPP

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "call.hpp"
#include "error.hpp"
#include "matrix_view.hpp"
#include "metric.hpp"

TRUENEAR_NAMESPACE_BEGIN
namespace detail {

inline std::size_t count_tracks(const MatrixView& vectors, std::span<const std::size_t> tracks) {
  if (tracks.size() != vectors.rows()) {
    throw InputError("got " + std::to_string(tracks.size()) + " track numbers for " +
                     std::to_string(vectors.rows()) + " vectors");
  }
  // A number that no track can have is left for the library to refuse, and sizes nothing here.
  std::size_t count = 0;
  for (const std::size_t track : tracks)
    count = std::max(count, std::min(track, tracks.size() - 1) + 1);
  return count;
}

}  // namespace detail

// Makes one query of each track, the several embeddings of one subject: their mean and, for cosine,
// that of their unit vectors. Vector i belongs to track tracks[i]. Tracks are numbered from 0
// without a gap, and come back row after row. A mean scores better than its members do, so to
// identify tracks, use IdentifyOptions::tracks.
[[nodiscard]] inline std::vector<float> pool_tracks(const MatrixView& vectors,
                                                    std::span<const std::size_t> tracks,
                                                    Metric metric = Metric::cosine) {
  if (vectors.dtype() != DType::float32) throw InputError("pool_tracks takes float32 vectors");
  const std::size_t count = detail::count_tracks(vectors, tracks);
  std::vector<float> pooled(count * vectors.dim());
  detail::check(TRUENEAR_CALL(tn_pool_tracks)(vectors.native(), static_cast<tn_metric>(metric),
                                              tracks.data(), count, pooled.data()));
  return pooled;
}

TRUENEAR_NAMESPACE_END

#endif

#include "identity/tracks.hpp"

#include <algorithm>
#include <cmath>

#include "base/failure.hpp"
#include "search/score.hpp"

namespace truenear::core {

float Spread::apply(tn_metric metric, float grade) const {
  if (metric == TN_METRIC_L2 && variance != 0)
    return static_cast<float>(-std::sqrt(double{grade} * grade + variance));
  return static_cast<float>(grade * length - variance) + 0.0F;
}

PooledTracks pool_tracks(const VectorInput& vectors, size_t dim, tn_metric metric,
                         std::span<const size_t> tracks, size_t track_count) {
  if (is_for_bits(metric)) fail_input("tracks are pooled by their mean, and bits have none");
  if (track_count > vectors.size()) {
    fail_input("there are ", track_count, " tracks but only ", vectors.size(),
               " vectors, and no track may be empty");
  }
  std::vector<double> sums(track_count * dim);
  std::vector<size_t> sizes(track_count);
  std::vector<float> vector(dim);
  const ThreadLimit one_thread(1);
  for (size_t index = 0; index < vectors.size(); ++index) {
    const size_t track = tracks[index];
    if (track >= track_count) {
      fail_input("query ", index, " is in track ", track, ", but there are ", track_count);
    }
    vectors.copy(index, 1, vector.data(), one_thread);
    const double length =
        metric == TN_METRIC_COSINE
            ? std::sqrt(defined_merit(TN_METRIC_DOT, vector.data(), vector.data(), dim))
            : 1;
    for (size_t column = 0; column < dim; ++column) {
      sums[track * dim + column] += vector[column] / length;
    }
    ++sizes[track];
  }
  std::vector<float> pooled(sums.size());
  for (size_t track = 0; track < track_count; ++track) {
    if (sizes[track] == 0) fail_input("track ", track, " has no vectors");
    for (size_t place = track * dim; place < (track + 1) * dim; ++place) {
      pooled[place] = static_cast<float>(sums[place] / static_cast<double>(sizes[track]));
    }
    if (!is_valid_vector(&pooled[track * dim], dim, metric)) {
      fail_input("the vectors of track ", track, " cancel out, and a zero vector has no cosine");
    }
  }

  std::vector<Spread> spreads(track_count);
  for (size_t index = 0; metric != TN_METRIC_DOT && index < vectors.size(); ++index) {
    const size_t track = tracks[index];
    const float* mean = &pooled[track * dim];
    if (sizes[track] == 1) continue;
    if (metric == TN_METRIC_COSINE) {
      spreads[track].length =
          std::min(1.0, std::sqrt(defined_merit(TN_METRIC_DOT, mean, mean, dim)));
    } else {
      vectors.copy(index, 1, vector.data(), one_thread);
      spreads[track].variance -=
          defined_merit(metric, vector.data(), mean, dim) / static_cast<double>(sizes[track]);
    }
  }
  return {std::move(pooled), std::move(spreads)};
}

}  // namespace truenear::core

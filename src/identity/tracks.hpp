// A track's score against a row is the mean of its members' scores, so that a longer track brings a
// stranger no nearer. That follows from one search for the members' mean, and from how they spread.
// Under `l2` it is the root of their mean square, which is never the better score.
#pragma once

#include <span>

#include "gallery/vectors.hpp"

namespace truenear::core {

// Turns a grade of the mean into the track's, and keeps the order.
struct Spread {
  double length = 1;    // of the mean of the unit vectors, under cosine
  double variance = 0;  // around the mean, for distances

  [[nodiscard]] float apply(tn_metric metric, float grade) const;
};

struct PooledTracks {
  std::vector<float> means;  // as tn_pool_tracks describes them, packed
  std::vector<Spread> spreads;
};

// Vector i belongs to track tracks[i].
PooledTracks pool_tracks(const VectorInput& vectors, size_t dim, tn_metric metric,
                         std::span<const size_t> tracks, size_t track_count);

}  // namespace truenear::core

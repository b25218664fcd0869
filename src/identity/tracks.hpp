#pragma once

#include <span>

#include "gallery/vectors.hpp"

namespace truenear::core {

// The means that tn_pool_tracks describes, packed. Vector i belongs to track tracks[i].
std::vector<float> pool_tracks(const VectorInput& vectors, size_t dim, tn_metric metric,
                               std::span<const size_t> tracks, size_t track_count);

}  // namespace truenear::core

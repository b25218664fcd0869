#pragma once

#include "gallery/row_store.hpp"

namespace truenear::core {

// Writes query i's scores against the live rows, in order, from scores[i * stride] on. The caller
// holds the gallery's lock for reading.
void dense_scores(const RowStore& rows, const VectorInput& queries, float* scores, size_t stride,
                  Progress& progress);

}  // namespace truenear::core

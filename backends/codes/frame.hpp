#pragma once

#include <truenear/truenear.h>

#include <cstddef>
#include <vector>

namespace truenear::codes {

// Codes come four dimensions at a time, the width of the integer dot-product instructions.
inline constexpr size_t kStepDims = 4;

constexpr size_t step_count(size_t dim) { return (dim + kStepDims - 1) / kStepDims; }

// The origin that a segment's rows are coded from. Embeddings share a large common part, which
// would otherwise use up the codes' range. Any frame is correct; a good one prunes more.
struct Frame {
  Frame() = default;
  // Estimates the centre from a sample of the rows.
  Frame(const float* rows, size_t row_count, size_t dim, tn_metric metric);

  // Whether a segment that grows from `old_count` to `new_count` rows should be coded anew from a
  // fresh frame. That is so at each doubling until the sample is full: amortised O(1) per row.
  static bool is_outgrown(size_t old_count, size_t new_count);

  [[nodiscard]] double distance_to(const Frame& other) const;

  std::vector<double> centre;  // padded with zeros to whole steps, like the axis
  std::vector<double> axis;    // the centre's direction, or zero
  double centre_norm = 0;
  double spread = 0;  // the sampled rows' root-mean-square distance from the centre
};

}  // namespace truenear::codes

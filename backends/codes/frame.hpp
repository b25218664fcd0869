#pragma once

#include <truenear/truenear.h>

#include <cmath>
#include <cstddef>
#include <optional>
#include <vector>

#include "codes/row_source.hpp"

namespace truenear::codes {

// Codes come four dimensions at a time, the width of the integer dot-product instructions.
inline constexpr size_t kStepDims = 4;

constexpr size_t step_count(size_t dim) { return (dim + kStepDims - 1) / kStepDims; }

// A mean that a file keeps would give an erased row back to whoever has the others. So it is
// rounded to a multiple of a power of two that is at most `step`.
inline double blunted(double mean, double step) {
  if (!(step > 0x1p-60 * std::abs(mean))) return mean;
  const double unit = std::ldexp(1.0, std::ilogb(step));
  return std::round(mean / unit) * unit;
}

// The origin that a segment's rows are coded from. Embeddings share a large common part, which
// would otherwise use up the codes' range. Any frame is correct; a good one prunes more.
struct Frame {
  Frame() = default;
  // Estimates the centre from a sample of the rows.
  Frame(const RowSource& rows, tn_metric metric);

  // For a segment that grows from `old_count` to these rows: a frame from which they should
  // all be coded anew, if there is one. It looks only when the count has grown by a share, which
  // keeps the cost for each row constant.
  [[nodiscard]] std::optional<Frame> successor(const RowSource& rows, size_t old_count,
                                               tn_metric metric) const;

  // Whether this is about as good as one that was estimated from this many rows.
  [[nodiscard]] bool can_stand_for(const Frame& fresh, size_t row_count) const;
  [[nodiscard]] double distance_to(const Frame& other) const;

  std::vector<double> centre;  // padded with zeros to whole steps, like the axis
  std::vector<double> axis;    // the centre's direction, or zero
  double centre_norm = 0;
  double spread = 0;  // the sampled rows' root-mean-square distance from the centre
};

}  // namespace truenear::codes

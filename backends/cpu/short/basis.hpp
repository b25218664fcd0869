// Real embeddings keep most of their length in a few directions. *Short codes* hold a row's part
// along those, and only the length of the rest, which bounds a score for a fraction of the work.
// They are panels like any others, of a smaller dimension, so every kernel scans them as it is.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "cpu/panels.hpp"
#include "cpu/session.hpp"

namespace truenear::cpu {

// The proof of the bound and the cost of fitting both need a limit.
inline constexpr size_t kLargestShortenedDim = 4096;

// The directions. Any that are orthonormal are correct; good ones prune more.
class Basis {
 public:
  // `axes` holds packed vectors of `width` values; both their number and that are whole steps.
  Basis(std::vector<float> axes, size_t width);

  [[nodiscard]] size_t width() const { return width_; }
  [[nodiscard]] size_t size() const { return axes_.size() / width_; }
  // project() is off from an exactly orthonormal projection by at most this share of the length.
  [[nodiscard]] double drift() const { return drift_; }
  // Writes size() values for each of the packed vectors.
  void project(const Kernel& kernel, const float* vectors, size_t count, float* projected) const;

 private:
  std::vector<float> axes_;
  size_t width_;
  double drift_;
};

// The most axes that keep a gallery within 1.35 times its float32 rows; 0 if too few to be of use.
size_t most_axes(size_t dim);
// About how many byte multiplications fit_basis takes as long as.
uint64_t fitting_cost(size_t dim);
// Nothing if short codes would not pay on these rows, of which there are at least kLeastRowsToFit.
std::optional<Basis> fit_basis(const Kernel& kernel, const Panels& panels, size_t row_count);
inline constexpr size_t kLeastRowsToFit = 8192;

// Writes a row's codes as floats, a whole number of steps, and returns the sum of their squares.
int32_t unpack_row(const Panels& panels, size_t row, float* values);

}  // namespace truenear::cpu

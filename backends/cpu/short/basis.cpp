#include "cpu/short/basis.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

namespace truenear::cpu {
namespace {

// The Frobenius norm of B B^T - I, which is at least B's distance from the nearest matrix with
// orthonormal rows.
double skew_of(const std::vector<float>& axes, size_t width) {
  double squares = 0;
  for (size_t one = 0; one < axes.size(); one += width) {
    for (size_t other = 0; other <= one; other += width) {
      std::array<double, codes::kStepDims> sums{};
      for (size_t start = 0; start < width; start += sums.size()) {
        for (size_t lane = 0; lane < sums.size(); ++lane) {
          sums[lane] += double{axes[one + start + lane]} * axes[other + start + lane];
        }
      }
      const double entry = (sums[0] + sums[1]) + (sums[2] + sums[3]) - (one == other ? 1 : 0);
      squares += (one == other ? 1 : 2) * entry * entry;
    }
  }
  return std::sqrt(squares);
}

}  // namespace

Basis::Basis(std::vector<float> axes, size_t width) : axes_(std::move(axes)), width_(width) {
  const double skew = skew_of(axes_, width);
  const double summing = static_cast<double>(width + 4) * 0x1p-24 * std::sqrt(size());
  drift_ = 1.01 * (skew + summing * (1 + skew));
}

void Basis::project(const Kernel& kernel, const float* vectors, size_t count,
                    float* projected) const {
  kernel.multiply({.rows = axes_.data(),
                   .row_count = size(),
                   .dim = width_,
                   .queries = vectors,
                   .query_count = count,
                   .query_stride = width_,
                   .out = projected,
                   .out_stride = size()});
}

size_t most_axes(size_t dim) {
  // Beside its 4 dim bytes, a row has dim bytes of codes, two sets of terms, an id and a label.
  constexpr size_t kFixedBytes = 2 * sizeof(codes::RowTerms) + 12;
  constexpr size_t kFewest = 16;
  constexpr size_t kMost = 384;
  const size_t spare = dim * 38 / 100;
  if (dim > kLargestShortenedDim || spare < kFixedBytes + kFewest) return 0;
  return std::min(kMost, (spare - kFixedBytes) / codes::kStepDims * codes::kStepDims);
}

int32_t unpack_row(const Panels& panels, size_t row, float* values) {
  const size_t steps = codes::step_count(panels.dim);
  const uint8_t* source = panels.of(row).steps() + row % codes::kPanelRows * codes::kStepDims;
  std::array<uint8_t, kLargestShortenedDim> bytes;
  for (size_t step = 0; step < steps; ++step) {
    std::memcpy(&bytes[step * codes::kStepDims], source + step * codes::kStepBytes,
                codes::kStepDims);
  }
  int32_t square = 0;
  for (size_t column = 0; column < steps * codes::kStepDims; ++column) {
    const auto code = static_cast<int16_t>(bytes[column] - codes::kCodeOffset);
    values[column] = code;
    square += code * code;
  }
  return square;
}

}  // namespace truenear::cpu

#pragma once

#include <memory>

#include "base/floats.hpp"
#include "base/pages.hpp"

namespace truenear::cpu {

// Floats in pages of their own, since the heap would hold on to these megabytes afterwards.
class Matrix {
 public:
  Matrix(size_t count, size_t width)
      : count_(count),
        width_(width),
        pages_(std::make_unique<core::Pages>(count * width * sizeof(float))) {}

  [[nodiscard]] size_t count() const { return count_; }
  [[nodiscard]] size_t width() const { return width_; }
  float* operator[](size_t row) { return pages_->as<float>() + row * width_; }
  const float* operator[](size_t row) const { return pages_->as<float>() + row * width_; }

 private:
  size_t count_;
  size_t width_;
  std::unique_ptr<core::Pages> pages_;
};

inline float dot(const float* left, const float* right, size_t width) {
  using core::Floats, core::floats_at, core::kFloatLanes;
  Floats sums[2] = {};
  const size_t whole = width / (2 * kFloatLanes) * (2 * kFloatLanes);
  for (size_t start = 0; start < whole; start += 2 * kFloatLanes) {
    sums[0] += floats_at(left + start) * floats_at(right + start);
    sums[1] += floats_at(left + start + kFloatLanes) * floats_at(right + start + kFloatLanes);
  }
  const Floats all = sums[0] + sums[1];
  float sum = ((all[0] + all[4]) + (all[2] + all[6])) + ((all[1] + all[5]) + (all[3] + all[7]));
  for (size_t column = whole; column < width; ++column) sum += left[column] * right[column];
  return sum;
}

inline void add_multiple(float* __restrict sum, const float* values, float factor, size_t width) {
  for (size_t column = 0; column < width; ++column) sum[column] += factor * values[column];
}

}  // namespace truenear::cpu

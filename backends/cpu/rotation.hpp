#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "base/isa.hpp"
#include "base/scratch.hpp"

namespace truenear::cpu {

// Vectors of doubles, each followed by at least as many zeros as a stage or a reflection may read.
class Vectors {
 public:
  Vectors(size_t count, size_t dim)
      : stride_(std::max<size_t>(width_for(dim), 32) / kLineValues + 1), lines_(count * stride_) {}

  static constexpr size_t width_for(size_t dim) { return (dim + 15) / 16 * 16; }

  double* operator[](size_t index) { return reinterpret_cast<double*>(&lines_[index * stride_]); }

 private:
  static constexpr size_t kLineValues = 8;
  struct alignas(64) Line {
    double values[kLineValues];
  };

  size_t stride_;  // odd, which keeps the vectors out of each other's cache sets
  core::Scratch<Line> lines_;
};

// Turns some chosen axes onto the first dimensions, by one Householder reflection for each. Any
// mirrors at all make an exactly orthogonal map, so nothing rests on how well they were fitted.
class Rotation {
 public:
  // The proof of the bound and the cost of fitting both need limits.
  static constexpr size_t kLargestDim = 4096;
  static constexpr size_t kMostReflections = 384;

  struct Reflection {
    double factor;   // 2 over its mirror's square
    double overlap;  // that mirror's product with the one before
  };

  explicit Rotation(size_t dim) : width_(Vectors::width_for(dim)) {}
  Rotation(size_t dim, std::span<const float> mirrors);

  [[nodiscard]] size_t size() const { return reflections_.size(); }
  // The normal of each mirror, Vectors::width_for(dim) values long. Mirror i starts with i zeros.
  [[nodiscard]] std::span<const float> mirrors() const { return mirrors_; }

  // Adds the reflection that takes this axis, less its part along the earlier ones, to the next
  // dimension.
  void add_axis(std::span<const float> axis, core::Isa isa);

  // Turns the first `count` vectors. After n reflections their first n values are final.
  void apply(Vectors& vectors, size_t count, core::Isa isa, size_t reflections = SIZE_MAX) const;

 private:
  void add_mirror(std::span<const float> mirror);

  size_t width_;
  std::vector<float> mirrors_;
  std::vector<Reflection> reflections_;
};

}  // namespace truenear::cpu

#include "cpu/rotation.hpp"

#include <algorithm>
#include <cmath>

#include "base/vectorised.hpp"
#include "codes/centring.hpp"

namespace truenear::cpu {
namespace {

using codes::Doubles;

constexpr size_t kLanes = 4;

TRUENEAR_INLINE void load_widened(Doubles& lanes, const float* source) {
  lanes = Doubles{source[0], source[1], source[2], source[3]};
}

// Reflections go two at a time, since a pass is bound by its stores.
struct MirrorPair {
  const float* first;
  const float* second;
};

// Takes `shares` of two mirrors off each vector, and in the same pass measures its products with
// the next two.
template <size_t kCount>
TRUENEAR_INLINE void reflect(double* const (&vectors)[kCount], double (&shares)[kCount][2],
                             MirrorPair mirrors, MirrorPair next, size_t first, size_t width) {
  constexpr size_t kChains = kCount == 1 ? 2 : 1;
  Doubles sums[kCount][2][kChains] = {};
  for (size_t start = first; start < width; start += kChains * kLanes) {
#pragma GCC unroll 2
    for (size_t chain = 0; chain < kChains; ++chain) {
      const size_t column = start + chain * kLanes;
      Doubles normals[4];
      load_widened(normals[0], mirrors.first + column);
      load_widened(normals[1], mirrors.second + column);
      load_widened(normals[2], next.first + column);
      load_widened(normals[3], next.second + column);
#pragma GCC unroll 4
      for (size_t index = 0; index < kCount; ++index) {
        Doubles value;
        codes::load(value, vectors[index] + column);
        value = value - normals[0] * shares[index][0] - normals[1] * shares[index][1];
        codes::store(vectors[index] + column, value);
        sums[index][0][chain] += value * normals[2];
        sums[index][1][chain] += value * normals[3];
      }
    }
  }
#pragma GCC unroll 8
  for (size_t each = 0; each < 2 * kCount; ++each) {
    auto& chains = sums[each / 2][each % 2];
    if constexpr (kChains == 2) chains[0] += chains[1];
    shares[each / 2][each % 2] = codes::total(chains[0]);
  }
}

template <size_t kCount>
TRUENEAR_INLINE void turn(double* const (&vectors)[kCount], const float* mirrors,
                          std::span<const Rotation::Reflection> reflections, size_t width) {
  const size_t last = reflections.size() - 1;
  const auto pair_at = [&](size_t index) {
    return MirrorPair{mirrors + std::min(index, last) * width,
                      mirrors + std::min(index + 1, last) * width};
  };
  double shares[kCount][2] = {};
  reflect(vectors, shares, pair_at(0), pair_at(0), 0, width);
  for (size_t index = 0; index <= last; index += 2) {
    const Rotation::Reflection second =
        index < last ? reflections[index + 1] : Rotation::Reflection{};
#pragma GCC unroll 4
    for (auto& share : shares) {
      share[0] *= reflections[index].factor;
      share[1] = (share[1] - share[0] * second.overlap) * second.factor;
    }
    reflect(vectors, shares, pair_at(index), pair_at(index + 2), index / 8 * 8, width);
  }
}

}  // namespace

Rotation::Rotation(size_t dim, std::span<const float> mirrors) : Rotation(dim) {
  mirrors_.reserve(mirrors.size());
  for (; !mirrors.empty(); mirrors = mirrors.subspan(width_)) add_mirror(mirrors.first(width_));
}

void Rotation::add_mirror(std::span<const float> mirror) {
  const std::vector<double> wide(mirror.begin(), mirror.end());
  const std::vector<double> before(
      mirrors_.end() - static_cast<ptrdiff_t>(size() != 0 ? width_ : 0), mirrors_.end());
  mirrors_.insert(mirrors_.end(), mirror.begin(), mirror.end());
  reflections_.push_back({.factor = 2 / codes::dot(wide.data(), wide.data(), width_),
                          .overlap = codes::dot(wide.data(), before.data(), before.size())});
}

void Rotation::add_axis(std::span<const float> axis, core::Isa isa) {
  Vectors turned(1, axis.size());
  double* values = turned[0];
  std::ranges::copy(axis, values);
  apply(turned, 1, isa);
  std::fill_n(values, size(), 0.0);
  const double length = std::sqrt(codes::dot(values, values, width_));
  std::vector<float> mirror(width_);
  for (size_t column = 0; length > 0 && column < width_; ++column) {
    mirror[column] = static_cast<float>(values[column] / length);
  }
  // Moving away from 0 keeps the mirror's length between 1 and 2.
  mirror[size()] += std::copysign(1.0F, mirror[size()]);
  add_mirror(mirror);
}

void Rotation::apply(Vectors& vectors, size_t count, core::Isa isa, size_t reflections) const {
  const auto some = std::span(reflections_).first(std::min(reflections, size()));
  if (some.empty()) return;
  core::vectorised(isa, [&] {
    size_t index = 0;
    for (; index + 4 <= count; index += 4) {
      turn({vectors[index], vectors[index + 1], vectors[index + 2], vectors[index + 3]},
           mirrors_.data(), some, width_);
    }
    for (; index < count; ++index) turn({vectors[index]}, mirrors_.data(), some, width_);
  });
}

}  // namespace truenear::cpu

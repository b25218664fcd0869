// Eight floats at a time, in the compiler's portable vector type. They are never passed by value,
// which is another ABI with and without AVX.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/inlining.hpp"

namespace truenear::core {

inline constexpr size_t kFloatLanes = 8;
using Floats = float __attribute__((vector_size(32)));
using FloatBits = uint32_t __attribute__((vector_size(32)));

// Clang lowers the alignment only where the attribute is on the name, and takes a reference to be
// fully aligned even then. So this type is only ever read or written through a pointer.
using UnalignedFloats [[gnu::aligned(alignof(float))]] = Floats;
static_assert(alignof(UnalignedFloats) == alignof(float));

// The result lives until the end of the caller's expression.
TRUENEAR_INLINE const Floats& floats_at(const float* values, Floats&& copy = Floats{}) {
  copy = *reinterpret_cast<const UnalignedFloats*>(values);
  return copy;
}

TRUENEAR_INLINE void store(float* destination, const Floats& values) {
  *reinterpret_cast<UnalignedFloats*>(destination) = values;
}

TRUENEAR_INLINE void raise_to(Floats& values, const Floats& floor) {
  values = values > floor ? values : floor;
}

}  // namespace truenear::core

// Eight floats at a time, in the compiler's portable vector type. Like codes::Doubles, they are
// never passed by value.
#pragma once

#include <cstddef>
#include <cstdint>

#include "codes/lanes.hpp"

namespace truenear::cpu {

inline constexpr size_t kFloatLanes = 8;
using Floats = float __attribute__((vector_size(32), aligned(alignof(float))));
using FloatBits = uint32_t __attribute__((vector_size(32)));

TRUENEAR_INLINE const Floats& floats_at(const float* values) {
  return *reinterpret_cast<const Floats*>(values);
}
TRUENEAR_INLINE Floats& floats_at(float* values) { return *reinterpret_cast<Floats*>(values); }

TRUENEAR_INLINE void raise_to(Floats& values, const Floats& floor) {
  values = values > floor ? values : floor;
}

}  // namespace truenear::cpu

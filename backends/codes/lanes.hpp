// Four doubles at a time, in the compiler's portable vector type. Everything here is inlined into
// its caller, and so takes on the caller's instruction set.
#pragma once

#include <cstdint>
#include <cstring>

#include "base/inlining.hpp"

namespace truenear::codes {

using Doubles = double __attribute__((vector_size(32)));
using DoubleBits = int64_t __attribute__((vector_size(32)));

// Vectors pass by reference, since passing them by value is another ABI with and without AVX.
TRUENEAR_INLINE void load(Doubles& lanes, const double* source) {
  std::memcpy(&lanes, source, sizeof(lanes));
}

TRUENEAR_INLINE void store(double* destination, const Doubles& lanes) {
  std::memcpy(destination, &lanes, sizeof(lanes));
}

TRUENEAR_INLINE void raise_to(Doubles& peak, const Doubles& value) {
  peak = peak > value ? peak : value;
}

TRUENEAR_INLINE void raise_to_magnitude(Doubles& peak, const Doubles& value) {
  raise_to(peak, reinterpret_cast<Doubles>(reinterpret_cast<DoubleBits>(value) & INT64_MAX));
}

// Lanes 0 and 1 both become their sum, and so do 2 and 3.
TRUENEAR_INLINE void add_pairs(Doubles& lanes) {
  lanes += Doubles{lanes[1], lanes[0], lanes[3], lanes[2]};
}

TRUENEAR_INLINE double total(const Doubles& lanes) {
  return (lanes[0] + lanes[1]) + (lanes[2] + lanes[3]);
}

TRUENEAR_INLINE double largest(const Doubles& lanes) {
  const double low = lanes[0] > lanes[1] ? lanes[0] : lanes[1];
  const double high = lanes[2] > lanes[3] ? lanes[2] : lanes[3];
  return low > high ? low : high;
}

}  // namespace truenear::codes

// Rounds runs of values to 8-bit codes, a step of four at a time.
#pragma once

#include <algorithm>
#include <cmath>

#include "codes/frame.hpp"
#include "codes/lanes.hpp"

namespace truenear::codes {

// Kernels without a 32-bit dot product add up at most 16 steps in 16-bit lanes: dimensions 0 and 1
// of each step in one lane, 2 and 3 in another. Such a run's codes have limits beyond [-127, 127].
struct CodeLimits {
  double lane_norm;  // of the codes that meet in one lane
  double pair_sum;   // in magnitude, of the two codes that a step adds to a lane
};

inline constexpr CodeLimits kNoLimits{.lane_norm = INFINITY, .pair_sum = INFINITY};

struct Extent {
  double square;
  double least_unit;  // at which the codes keep to the limits
};

TRUENEAR_INLINE Extent measure(const double* values, size_t steps, CodeLimits limits) {
  constexpr double kLargestCode = 127;
  // Rounding moves each code by up to 1/2: a pair's sum by 1, a lane's norm by sqrt(32) / 2.
  constexpr double kPairRounding = 1;
  constexpr double kLaneRounding = 2.83;
  Doubles squares{};
  Doubles peak{};
  Doubles pair_peak{};
  for (size_t step = 0; step < steps; ++step) {
    Doubles value;
    load(value, values + step * kStepDims);
    const Doubles square = value * value;
    squares += square;
    raise_to(peak, square);
    if (limits.pair_sum == kNoLimits.pair_sum) continue;
    add_pairs(value);
    raise_to_magnitude(pair_peak, value);
  }
  const double square = total(squares);
  add_pairs(squares);
  const auto inverse_square = [](double limit) { return 1 / (limit * limit); };
  const double for_one_or_lane =
      std::max(largest(peak) * inverse_square(kLargestCode),
               largest(squares) * inverse_square(limits.lane_norm - kLaneRounding));
  const double for_pair = largest(pair_peak) * (1 / (limits.pair_sum - kPairRounding));
  // The extra 2^-20 outweighs the rounding here, in making a scale of it, and in dividing by that.
  return {square, std::max(std::sqrt(for_one_or_lane), for_pair) * (1 + 0x1p-20)};
}

// Calls write(step, word) with four signed codes, the first dimension in the first byte, and adds
// the squares of what they lose to `lost`.
template <class Write>
TRUENEAR_INLINE void quantise(const double* values, size_t steps, double unit, Doubles& lost,
                              const Write& write) {
  using Bytes = int8_t __attribute__((vector_size(16)));
  using Integers = int32_t __attribute__((vector_size(16)));
  constexpr double kRounder = 0x1.8p52;  // adding it drops the fraction
  const double inverse = 1 / unit;
  for (size_t step = 0; step < steps; ++step) {
    Doubles value;
    load(value, values + step * kStepDims);
    const Doubles code = (value * inverse + kRounder) - kRounder;
    const Doubles error = value - code * unit;
    lost += error * error;
    const auto bytes = reinterpret_cast<Bytes>(__builtin_convertvector(code, Integers));
    const Bytes packed =
        __builtin_shufflevector(bytes, bytes, 0, 4, 8, 12, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);
    uint32_t word = 0;
    std::memcpy(&word, &packed, sizeof(word));
    write(step, word);
  }
}

}  // namespace truenear::codes

#include "cpu/selection.hpp"

#include <algorithm>
#include <limits>

#include "base/sizes.hpp"
#include "base/vectorised.hpp"
#include "cpu/floats.hpp"

namespace truenear::cpu {
namespace {

constexpr float kLowestLevel = std::numeric_limits<float>::lowest();
constexpr size_t kMostCounted = 192;

// The count-th highest peak. Counting has no branch to mispredict.
TRUENEAR_INLINE float select_by_counting(std::span<const float> peaks, size_t count) {
  Floats levels = kLowestLevel - Floats{};
  for (size_t column = 0; column < peaks.size(); column += kFloatLanes) {
    const Floats own = floats_at(&peaks[column]);
    FloatBits ranks{};
#pragma GCC unroll 4
    for (const float other : peaks) ranks -= reinterpret_cast<FloatBits>(other >= own);
    raise_to(levels, ranks >= static_cast<uint32_t>(count) ? own : levels);
  }
  float level = levels[0];
  for (size_t lane = 1; lane < kFloatLanes; ++lane) level = std::max(level, float{levels[lane]});
  return level;
}

}  // namespace

// The values are dealt into columns, and the level is the peak of the count-th highest column.
float Selection::level_reached_by(std::span<const float> values, size_t count) {
  const size_t columns = std::min(values.size(), core::round_up(2 * count, kRun));
  if (count == 0 || count > columns) return kLowestLevel;
  peaks_.assign(columns, kLowestLevel);
  float* const peaks = peaks_.data();
  core::vectorised(isa_, [&] {
    for (size_t start = 0; start < values.size(); start += columns) {
      const size_t end = std::min(columns, values.size() - start);
#pragma GCC unroll 4
      for (size_t column = 0; column < end; column += kFloatLanes) {
        // In this order, a NaN leaves the peak as it is.
        const Floats value = floats_at(&values[start + column]);
        const Floats peak = floats_at(peaks + column);
        store(peaks + column, value > peak ? value : peak);
      }
    }
  });
  if (columns <= kMostCounted)
    return core::vectorised(isa_, [&] { return select_by_counting(peaks_, count); });
  std::nth_element(peaks, peaks + columns - count, peaks + columns);
  return peaks[columns - count];
}

std::span<const uint32_t> Selection::reaching(std::span<const float> values, float level) {
  const size_t runs = values.size() / kRun;
  if (bits_.size() < runs) bits_.resize(runs);
  core::vectorised(isa_, [&, floor = std::max(level, kLowestLevel), out = bits_.data()] {
    for (size_t run = 0; run < runs; ++run) {
      FloatBits bits{};
#pragma GCC unroll 4
      for (uint32_t start = 0; start < kRun; start += kFloatLanes) {
        bits |= reinterpret_cast<FloatBits>(floats_at(&values[run * kRun + start]) >= floor) &
                FloatBits{1, 2, 4, 8, 16, 32, 64, 128} << start;
      }
      bits |= __builtin_shufflevector(bits, bits, 4, 5, 6, 7, 0, 1, 2, 3);
      bits |= __builtin_shufflevector(bits, bits, 2, 3, 0, 1, 6, 7, 4, 5);
      out[run] = bits[0] | bits[1];
    }
  });
  return std::span(bits_).first(runs);
}

}  // namespace truenear::cpu

#include "cpu/selection.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/floats.hpp"
#include "base/sizes.hpp"
#include "base/vectorised.hpp"

namespace truenear::cpu {
namespace {

using core::FloatBits, core::Floats, core::floats_at, core::kFloatLanes, core::raise_to,
    core::store;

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

// About the same, in a time that grows only as the peaks do.
TRUENEAR_INLINE float select_by_bisecting(std::span<const float> peaks, size_t count) {
  constexpr int kRounds = 12;
  float low = INFINITY;
  float high = kLowestLevel;
  for (const float peak : peaks) {
    low = std::min(low, peak == kLowestLevel ? low : peak);
    high = std::max(high, peak);
  }
  const auto is_reached = [&](float level) {
    uint32_t reaching = 0;
    for (const float peak : peaks) reaching += peak >= level ? 1 : 0;
    return reaching >= count;
  };
  if (!is_reached(low)) return kLowestLevel;
  for (int round = 0; round < kRounds; ++round) {
    const float middle = low / 2 + high / 2;
    (is_reached(middle) ? low : high) = middle;
  }
  return low;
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
  return core::vectorised(isa_, [&] { return select_by_bisecting(peaks_, count); });
}

std::span<const uint32_t> Selection::reaching(std::span<const float> values, float level) {
  const size_t runs = values.size() / kRun;
  if (bits_.size() < runs) bits_.resize(runs);
  core::vectorised(isa_, [&, floor = std::max(level, kLowestLevel), out = bits_.data()] {
    for (size_t run = 0; run < runs; ++run) out[run] = reaching_bits(&values[run * kRun], floor);
  });
  return std::span(bits_).first(runs);
}

}  // namespace truenear::cpu

// Picks the highest of some thousands of floats, for less than sorting or a heap would cost. The
// floats come in whole runs of 32, and minus infinity hides one.
#pragma once

#include <cstdint>
#include <span>

#include "base/bits.hpp"
#include "base/floats.hpp"
#include "base/isa.hpp"
#include "base/scratch.hpp"

namespace truenear::cpu {

// A bit for each of 32 values that reaches the level.
TRUENEAR_INLINE uint32_t reaching_bits(const float* values, float level) {
  using core::FloatBits;
  FloatBits bits{};
#pragma GCC unroll 4
  for (uint32_t start = 0; start < 32; start += core::kFloatLanes) {
    bits |= reinterpret_cast<FloatBits>(core::floats_at(values + start) >= level) &
            FloatBits{1, 2, 4, 8, 16, 32, 64, 128} << start;
  }
  bits |= __builtin_shufflevector(bits, bits, 4, 5, 6, 7, 0, 1, 2, 3);
  bits |= __builtin_shufflevector(bits, bits, 2, 3, 0, 1, 6, 7, 4, 5);
  return bits[0] | bits[1];
}

class Selection {
 public:
  static constexpr size_t kRun = 32;

  explicit Selection(core::Isa isa) : isa_(isa) {}

  // A level that at least `count` values reach, and seldom twice as many unless they tie.
  float level_reached_by(std::span<const float> values, size_t count);

  // For each run, a bit for each value that reaches the level. It lasts until the next call.
  std::span<const uint32_t> reaching(std::span<const float> values, float level);

  // Calls visit(index) for each of those values.
  template <class Visit>
  void for_each_reaching(std::span<const float> values, float level, const Visit& visit) {
    const std::span<const uint32_t> runs = reaching(values, level);
    for (size_t run = 0; run < runs.size(); ++run) {
      core::for_each_bit(runs[run], [&](uint32_t bit) { visit(run * kRun + bit); });
    }
  }

  // The same for about the `count` highest values, and never for over twice as many.
  template <class Visit>
  void for_each_leader(std::span<const float> values, size_t count, const Visit& visit) {
    size_t room = 2 * count;
    for_each_reaching(values, level_reached_by(values, count), [&](size_t index) {
      if (room == 0) return;
      --room;
      visit(index);
    });
  }

 private:
  core::Isa isa_;
  core::Scratch<float> peaks_;
  core::Scratch<uint32_t> bits_;
};

}  // namespace truenear::cpu

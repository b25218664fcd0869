// Picks the highest of some thousands of floats, for less than sorting or a heap would cost. The
// floats come in whole runs of 32, and minus infinity hides one.
#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "base/isa.hpp"

namespace truenear::cpu {

template <class Visit>
void for_each_bit(uint32_t bits, const Visit& visit) {
  for (; bits != 0; bits &= bits - 1) visit(static_cast<uint32_t>(std::countr_zero(bits)));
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
      for_each_bit(runs[run], [&](uint32_t bit) { visit(run * kRun + bit); });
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
  std::vector<float> peaks_;
  std::vector<uint32_t> bits_;
};

}  // namespace truenear::cpu

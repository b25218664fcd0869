// The host's side of kernels/interface.cl.
#pragma once

#include <cstdint>

#include "base/sizes.hpp"
#include "cpu/summaries.hpp"

namespace truenear::gpu {

inline constexpr size_t kTileRows = 128;
inline constexpr size_t kLapSteps = 16;
inline constexpr size_t kHalfLapSteps = kLapSteps / 2;
inline constexpr uint32_t kNoMask = 0xFFFFFFFF;

static_assert(cpu::kBandPanels == 48 && cpu::kStageSteps == kLapSteps && cpu::kHeadDims == 32);
static_assert(sizeof(cpu::Neighbourhoods) == 320 * sizeof(float) &&
              offsetof(cpu::Neighbourhoods, reach) == 304 * sizeof(float));

struct Run {
  uint32_t offset_low;  // of its part
  uint32_t offset_high;
  uint32_t first_row;
  uint32_t end_row;
  uint32_t panel_count;
  uint32_t narrow_steps;
  uint32_t panel_words;
  uint32_t summaries_at;  // in the part; 0 unless it is a layout
  uint32_t mask_at;
  uint32_t queries_at;
};

// The start of a coded query, with the names of docs/exactness.md. Its codes follow, then its laps.
struct QueryHead {
  float scale;   // T
  float norm;    // P
  float error;   // F
  float weight;  // W
  uint32_t start;
  float slack;     // S
  float offset;    // D
  float widening;  // Z
  uint32_t unused[8];
  float head[cpu::kHeadDims];  // times g
};

struct QueryLap {
  float tail;
  uint8_t shifts[4];  // the last two are 0
};

struct Member {
  uint32_t query;
  float threshold;
  uint32_t count;
  uint32_t overflow;
  uint32_t first_result;
  uint32_t unused[3];
};

struct Counters {
  uint32_t unused[6];
  uint32_t results;
  uint32_t laps_skipped;
};

struct Candidate {
  float margin;
  float width;
  uint32_t row;
};

template <class Value>
inline constexpr size_t kWords = sizeof(Value) / sizeof(uint32_t);

constexpr size_t step_count(size_t dim) { return core::round_up(codes::step_count(dim), 2); }
constexpr size_t lap_count(size_t dim) { return core::divide_up(step_count(dim), kLapSteps); }
constexpr size_t laps_at(size_t dim) { return kWords<QueryHead> + lap_count(dim) * kLapSteps; }
constexpr size_t query_words(size_t dim) {
  return core::round_up(laps_at(dim) + lap_count(dim) * kWords<QueryLap>, 16);
}

// Parts and trips are cut so that every size and offset fits.
constexpr uint32_t word(size_t value) { return static_cast<uint32_t>(value); }

}  // namespace truenear::gpu

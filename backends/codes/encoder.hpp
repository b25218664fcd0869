// Turns rows and queries into 8-bit codes and the terms of their bound.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/isa.hpp"
#include "codes/frame.hpp"
#include "codes/terms.hpp"

namespace truenear::codes {

// Kernels without a 32-bit dot product add up this many steps in 16-bit lanes: dimensions 0 and 1
// of each step in one lane, 2 and 3 in another.
inline constexpr size_t kChunkSteps = 16;

constexpr size_t chunk_count(size_t dim) {
  return (step_count(dim) + kChunkSteps - 1) / kChunkSteps;
}

// What a kernel needs of the codes, beyond lying in [-127, 127]. The scale is raised to fit.
struct CodeLimits {
  double lane_norm;  // of the codes that meet in one lane of one chunk
  double pair_sum;   // in magnitude, of dimensions 0 and 1 of a step, and of 2 and 3
};

inline constexpr CodeLimits kNoLimits{.lane_norm = 1024, .pair_sum = 256};

// For one thread at a time.
class Encoder {
 public:
  Encoder(size_t dim, tn_metric metric, core::Isa isa);

  // Both write step_count(dim) words of four signed codes, the first dimension in the first byte.
  RowTerms encode_row(const float* row, const Frame& frame, CodeLimits limits, uint32_t* codes);
  QueryTerms encode_query(const float* query, const Frame& frame, CodeLimits limits,
                          uint32_t* codes);
  // What the last call's codes stand for, the vector less its part in the frame, in whole steps.
  [[nodiscard]] std::span<const double> centred() const { return scratch_; }

 private:
  size_t dim_;
  tn_metric metric_;
  core::Isa isa_;
  std::vector<double> scratch_;
};

}  // namespace truenear::codes

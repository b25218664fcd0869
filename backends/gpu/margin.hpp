// What a scan kernel works out for one row and one coded query, in plain arithmetic.
#pragma once

#include <cmath>

#include "cpu/segment.hpp"
#include "gpu/words.hpp"

namespace truenear::gpu {

// The margin is that after `laps` laps, and the width means something only after the last.
inline Candidate candidate_of(const cpu::Segment& part, size_t row, const uint32_t* words,
                              size_t dim, size_t laps = SIZE_MAX) {
  const auto& query = *reinterpret_cast<const QueryHead*>(words);
  const auto* query_codes = reinterpret_cast<const int8_t*>(words + kWords<QueryHead>);
  const auto* query_laps = reinterpret_cast<const QueryLap*>(words + laps_at(dim));
  const cpu::Stages& stages = part.basis().stages;
  const size_t index = row / cpu::kPanelRows;
  const size_t lane = row % cpu::kPanelRows;
  const cpu::Panel panel = part.panel(index);
  int64_t product = 0;
  float rest = 0;
  for (const cpu::Stage& stage : std::span(&stages[0], stages.size())) {
    if (stage.first_step / kLapSteps >= laps) break;
    const QueryLap& lap = query_laps[stage.first_step / kLapSteps];
    const uint8_t* bytes = panel.codes(stage) + lane * cpu::kStepDims;
    for (size_t step = stage.first_step; step < stage.first_step + stage.steps; ++step) {
      int64_t sum = 0;
      for (size_t byte = 0; byte < cpu::kStepDims; ++byte)
        sum += int64_t{bytes[byte] - cpu::kCodeOffset} * query_codes[step * cpu::kStepDims + byte];
      product += sum << lap.shifts[step / kHalfLapSteps % 2];
      bytes += cpu::kStepBytes;
    }
    rest = lap.tail * panel.tails(stage, &stage == &stages.last())[lane];
  }
  float centre = 0;
  float reach = 0;
  if (const cpu::Neighbourhoods* around = part.neighbourhoods(index)) {
    for (size_t column = 0; column < cpu::kHeadDims; ++column)
      centre += around->centre[column][index % cpu::kSummaryLanes] * query.head[column];
    reach = around->reach[index % cpu::kSummaryLanes];
  }
  const float bias = query.weight * panel.terms().bias[lane];
  const float doubt = query.norm * panel.errors(stages).error[lane] +
                      query.error * panel.errors(stages).norm[lane] + query.slack * reach;
  return {static_cast<float>(product) * panel.terms().scale[lane] * query.scale + doubt + bias +
              centre + query.offset + rest,
          2 * doubt + std::abs(bias) * 0x1p-15F + query.widening, word(row)};
}

}  // namespace truenear::gpu

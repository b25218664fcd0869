#include <array>
#include <cstring>

#include "cpu/kernel.hpp"

namespace truenear::cpu {
namespace {

using codes::kPanelRows;
using codes::kStepBytes;
using codes::kStepDims;

// One sum for each byte of a step keeps the inner loop free of shuffles, so that compilers
// vectorise it. The product of two codes fits 16 bits, and so does the sum of two.
std::array<int32_t, kStepBytes> multiply(const uint8_t* steps, const uint32_t* query,
                                         size_t step_total) {
  constexpr size_t kWidth = 16;
  const auto repeated = [](uint32_t word) {
    std::array<int8_t, kStepDims> step{};
    std::memcpy(step.data(), &word, sizeof(word));
    std::array<int16_t, kWidth> wide{};
    for (size_t index = 0; index < kWidth; ++index) wide[index] = int16_t{step[index % kStepDims]};
    return wide;
  };
  std::array<int32_t, kStepBytes> sums{};
  for (size_t step = 0; step < step_total; step += 2) {
    const bool is_pair = step + 1 < step_total;
    const uint8_t* first = steps + step * kStepBytes;
    const uint8_t* second = is_pair ? first + kStepBytes : first;
    const std::array<int16_t, kWidth> first_factors = repeated(query[step]);
    const std::array<int16_t, kWidth> second_factors = repeated(is_pair ? query[step + 1] : 0);
    for (size_t start = 0; start < kStepBytes; start += kWidth) {
#pragma GCC unroll 1
      for (size_t index = 0; index < kWidth; ++index) {
        sums[start + index] += static_cast<int16_t>(
            (first[start + index] - codes::kCodeOffset) * first_factors[index] +
            (second[start + index] - codes::kCodeOffset) * second_factors[index]);
      }
    }
  }
  return sums;
}

void scan(const Strip& strip, const CodedQueries& queries, const Verdicts& out) {
  for (size_t place = 0; place < strip.count; ++place) {
    const codes::Panel& panel = *strip.panels[place];
    for (size_t query = 0; query < queries.count; ++query) {
      const auto sums =
          multiply(panel.steps(), queries.codes + query * queries.steps, queries.steps);
      uint32_t passing = 0;
      for (size_t row = 0; row < kPanelRows; ++row) {
        const int32_t* parts = &sums[row * kStepDims];
        const float margin = codes::margin(parts[0] + parts[1] + parts[2] + parts[3],
                                           queries.terms[query], panel.terms(row));
        out.margins_of(query, place)[row] = margin;
        passing |= static_cast<uint32_t>(margin >= queries.thresholds[query]) << row;
      }
      out.passing[place * queries.count + query] = passing;
    }
  }
}

}  // namespace

const Kernel kPortableKernel{"i8-32x1-portable", codes::kNoLimits, scan, multiply_portable};

}  // namespace truenear::cpu

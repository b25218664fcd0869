#include "cpu/kernel.hpp"

#include <bit>

namespace truenear::cpu {

namespace {

template <size_t kIndex>
const Kernel& find_kernel(core::Isa isa) {
  constexpr core::Isa kIsa = core::kIsas[kIndex].isa;
  if constexpr (kIndex + 1 == core::kIsas.size()) {
    return kernel_of<kIsa>();
  } else if constexpr (core::is_built(kIsa)) {
    return isa == kIsa ? kernel_of<kIsa>() : find_kernel<kIndex + 1>(isa);
  } else {
    return find_kernel<kIndex + 1>(isa);
  }
}

}  // namespace

const Kernel& kernel_for(core::Isa isa) { return find_kernel<0>(isa); }

void complete_stage(Lanes lanes, const Stage& stage, uint32_t multiplier, float tail,
                    uint32_t* query) {
  uint32_t* words = query + stage.query_at;
  const auto* bytes = reinterpret_cast<const int8_t*>(words + kQueryStageWords);
  int32_t low = 0;
  int32_t high = 0;
  for (size_t step = 0; step < stage.steps; ++step, bytes += kStepDims) {
    low += bytes[0] + bytes[1];
    high += bytes[2] + bytes[3];
  }
  const auto cancelling = [](int32_t sum) { return static_cast<uint32_t>(-kCodeOffset * sum); };
  words[kTailWord] = std::bit_cast<uint32_t>(tail);
  if (lanes == Lanes::k16Bit) {
    words[kStartWord] = (cancelling(low) & 0xFFFFU) | cancelling(high) << 16U;
    words[kMultiplierWord] = multiplier | multiplier << 16U;
  } else {
    words[kStartWord] = lanes == Lanes::k32Bit ? cancelling(low + high) : 0;
    words[kMultiplierWord] = multiplier;
  }
}

}  // namespace truenear::cpu

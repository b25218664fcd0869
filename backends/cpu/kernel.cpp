#include "cpu/kernel.hpp"

#include <bit>

namespace truenear::cpu {

const Kernel& kernel_for(core::Isa isa) {
  switch (isa) {
#ifdef TRUENEAR_AVX2
    case core::Isa::kAvx2:
      return kAvx2Kernel;
#endif
#ifdef TRUENEAR_AVX_VNNI
    case core::Isa::kAvxVnni:
      return kAvxVnniKernel;
#endif
#ifdef TRUENEAR_AVX512_VNNI
    case core::Isa::kAvx512Vnni:
      return kAvx512VnniKernel;
#endif
#ifdef TRUENEAR_NEON_DOTPROD
    case core::Isa::kNeonDotprod:
      return kNeonDotprodKernel;
#endif
#ifdef TRUENEAR_NEON_I8MM
    case core::Isa::kNeonI8mm:
      return kNeonI8mmKernel;
#endif
    default:
      return kPortableKernel;
  }
}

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
  const auto cancelling = [](int32_t sum) {
    return static_cast<uint32_t>(-codes::kCodeOffset * sum);
  };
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

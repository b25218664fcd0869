#include "cpu/kernel.hpp"

#include <numeric>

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

int32_t sum_start(const uint32_t* query_codes, size_t steps) {
  const auto* bytes = reinterpret_cast<const int8_t*>(query_codes);
  return -codes::kCodeOffset * std::accumulate(bytes, bytes + steps * codes::kStepDims, int32_t{0});
}

uint32_t chunk_start(const uint32_t* chunk_codes, size_t steps) {
  const auto* bytes = reinterpret_cast<const int8_t*>(chunk_codes);
  int32_t low = 0;
  int32_t high = 0;
  for (size_t step = 0; step < steps; ++step, bytes += codes::kStepDims) {
    low += bytes[0] + bytes[1];
    high += bytes[2] + bytes[3];
  }
  const auto cancelling = [](int32_t sum) -> uint32_t {
    return static_cast<uint16_t>(-codes::kCodeOffset * sum);
  };
  return cancelling(low) | cancelling(high) << 16U;
}

}  // namespace truenear::cpu

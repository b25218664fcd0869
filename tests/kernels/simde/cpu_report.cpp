// Stands in for the library's own, so that dispatch picks the kernels that SIMDe has built.
#include "base/os/cpu_report.hpp"

namespace truenear::core {

CpuReport read_cpu_report() {
  using namespace cpu_bit;
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return {};
  return {.leaf1_ecx = kOsxsave | kAvx | kFma | kF16c | kPopcnt,
          .leaf7_ebx = kAvx2 | kAvx512F,
          .leaf7_ecx = kAvx512Vnni,
          .leaf7_1_eax = kAvxVnni,
          .xcr0 = kYmmState | kZmmState};
}

}  // namespace truenear::core

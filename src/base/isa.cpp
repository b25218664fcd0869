#include "base/isa.hpp"

#include <algorithm>
#include <string>
#include <string_view>

#include "base/failure.hpp"
#include "base/os/process.hpp"

namespace truenear::core {
namespace {

bool has_bits(uint64_t value, uint64_t bits) { return (value & bits) == bits; }

const CpuReport& this_cpu() {
  static const CpuReport kReport = read_cpu_report();
  return kReport;
}

}  // namespace

bool allows(const CpuReport& report, Isa isa) {
  using namespace cpu_bit;
  const bool avx2 = has_bits(report.leaf1_ecx, kOsxsave | kAvx | kFma | kF16c | kPopcnt) &&
                    has_bits(report.leaf7_ebx, kAvx2) && has_bits(report.xcr0, kYmmState);
  switch (isa) {
    case Isa::kPortable:
      return true;
    case Isa::kAvx2:
      return avx2;
    case Isa::kAvxVnni:
      return avx2 && has_bits(report.leaf7_1_eax, kAvxVnni);
    case Isa::kAvx512Vnni:
      return avx2 && has_bits(report.leaf7_ebx, kAvx512F) &&
             has_bits(report.leaf7_ecx, kAvx512Vnni) && has_bits(report.xcr0, kZmmState);
    case Isa::kNeonDotprod:
      return has_bits(report.hwcap, kDotProduct);
    case Isa::kNeonI8mm:
      return has_bits(report.hwcap, kDotProduct) && has_bits(report.hwcap2, kI8mm);
  }
  return false;
}

bool can_run(Isa isa) { return is_built(isa) && allows(this_cpu(), isa); }

bool has_vector_popcount(Isa isa) {
  return isa == Isa::kAvx512Vnni && has_bits(this_cpu().leaf7_ecx, cpu_bit::kAvx512Popcount);
}

Isa best_isa() { return std::ranges::find_if(kIsas, can_run, &NamedIsa::isa)->isa; }

Isa choose_isa() {
  const std::string wanted = os::environment_variable("TRUENEAR_ISA");
  std::string choices;
  for (const NamedIsa& entry : kIsas) {
    if (!can_run(entry.isa)) continue;
    if (wanted.empty() || wanted == entry.name) return entry.isa;
    choices.append(choices.empty() ? "" : ", ").append(entry.name);
  }
  fail(TN_ERROR_BACKEND, "TRUENEAR_ISA is '", wanted,
       "', which this CPU has no kernel for; unset it or choose from: ", choices);
}

}  // namespace truenear::core

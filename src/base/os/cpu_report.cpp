#include "base/os/cpu_report.hpp"

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#elif defined(__aarch64__) && defined(__APPLE__)
#include <sys/sysctl.h>
#endif

namespace truenear::core {

CpuReport read_cpu_report() {
  CpuReport report;
#if defined(__x86_64__)
  struct Registers {
    uint32_t eax, ebx, ecx, edx;
  };
  const auto cpuid = [](uint32_t leaf, uint32_t sub_leaf) {
    Registers values{};  // left as they are where the CPU has no such leaf
    __get_cpuid_count(leaf, sub_leaf, &values.eax, &values.ebx, &values.ecx, &values.edx);
    return values;
  };
  const Registers leaf7 = cpuid(7, 0);
  report.leaf1_ecx = cpuid(1, 0).ecx;
  report.leaf7_ebx = leaf7.ebx;
  report.leaf7_ecx = leaf7.ecx;
  if (leaf7.eax >= 1) report.leaf7_1_eax = cpuid(7, 1).eax;
  // XGETBV faults unless the system has turned it on.
  if ((report.leaf1_ecx & cpu_bit::kOsxsave) != 0) {
    uint32_t low = 0;
    uint32_t high = 0;
    asm volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    report.xcr0 = uint64_t{high} << 32U | low;
  }
#elif defined(__aarch64__) && defined(__linux__)
  report.hwcap = getauxval(AT_HWCAP);
  report.hwcap2 = getauxval(AT_HWCAP2);
#elif defined(__aarch64__) && defined(__APPLE__)
  const auto has = [](const char* name) {
    int value = 0;
    size_t size = sizeof(value);
    return sysctlbyname(name, &value, &size, nullptr, 0) == 0 && value != 0;
  };
  if (has("hw.optional.arm.FEAT_DotProd")) report.hwcap = cpu_bit::kDotProduct;
  if (has("hw.optional.arm.FEAT_I8MM")) report.hwcap2 = cpu_bit::kI8mm;
#endif
  return report;
}

}  // namespace truenear::core

#pragma once

#include <cstdint>

namespace truenear::core {

// What the CPU and the operating system say of themselves. Whatever cannot be asked for is zero.
struct CpuReport {
  // x86-64: CPUID by leaf, sub-leaf and register, and the registers that the system saves.
  uint32_t leaf1_ecx = 0;
  uint32_t leaf7_ebx = 0;
  uint32_t leaf7_ecx = 0;
  uint32_t leaf7_1_eax = 0;
  uint64_t xcr0 = 0;
  // AArch64: the features that the system has enabled, as Linux numbers them.
  uint64_t hwcap = 0;
  uint64_t hwcap2 = 0;
};

namespace cpu_bit {
inline constexpr uint32_t kFma = 1U << 12U;
inline constexpr uint32_t kPopcnt = 1U << 23U;
inline constexpr uint32_t kF16c = 1U << 29U;
inline constexpr uint32_t kOsxsave = 1U << 27U;
inline constexpr uint32_t kAvx = 1U << 28U;
inline constexpr uint32_t kAvx2 = 1U << 5U;
inline constexpr uint32_t kAvx512F = 1U << 16U;
inline constexpr uint32_t kAvx512Vnni = 1U << 11U;
inline constexpr uint32_t kAvx512Popcount = 1U << 14U;
inline constexpr uint32_t kAvxVnni = 1U << 4U;
inline constexpr uint64_t kYmmState = 0x06;
inline constexpr uint64_t kZmmState = 0xE0;  // the masks, the upper halves, and registers 16 to 31
inline constexpr uint64_t kDotProduct = 1U << 20U;
inline constexpr uint64_t kI8mm = 1U << 13U;
}  // namespace cpu_bit

// Asks each time, which is slow in a virtual machine.
CpuReport read_cpu_report();

}  // namespace truenear::core

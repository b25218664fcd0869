#include "base/isa.hpp"

#include <gtest/gtest.h>

#include <cstdlib>
#include <string>

#include "cpu/kernel.hpp"
#include "support/environment.hpp"

namespace truenear::core {
namespace {

// The bits are spelled out here, so that a wrong constant in the library shows.
constexpr CpuReport kEveryX86Set{.leaf1_ecx = 1U << 12U | 1U << 23U | 7U << 27U,
                                 .leaf7_ebx = 1U << 5U | 1U << 16U,
                                 .leaf7_ecx = 1U << 11U,
                                 .leaf7_1_eax = 1U << 4U,
                                 .xcr0 = 0xE7};

std::string allowed(const CpuReport& report) {
  std::string names;
  for (const NamedIsa& entry : kIsas) {
    if (allows(report, entry.isa)) names.append(names.empty() ? "" : " ").append(entry.name);
  }
  return names;
}

template <class Register>
std::string allowed_without(Register CpuReport::*field, unsigned bit) {
  CpuReport report = kEveryX86Set;
  report.*field &= ~(Register{1} << bit);
  return allowed(report);
}

TEST(Isa, EachX86SetNeedsItsInstructions) {
  EXPECT_EQ(allowed({}), "portable");
  EXPECT_EQ(allowed(kEveryX86Set), "avx512-vnni avx-vnni avx2 portable");
  EXPECT_EQ(allowed_without(&CpuReport::leaf7_ebx, 16), "avx-vnni avx2 portable");
  EXPECT_EQ(allowed_without(&CpuReport::leaf7_ecx, 11), "avx-vnni avx2 portable");
  EXPECT_EQ(allowed_without(&CpuReport::leaf7_1_eax, 4), "avx512-vnni avx2 portable");
  EXPECT_EQ(allowed_without(&CpuReport::leaf7_ebx, 5), "portable");
  for (const unsigned bit : {12U, 23U, 28U, 29U}) {
    EXPECT_EQ(allowed_without(&CpuReport::leaf1_ecx, bit), "portable");
  }
}

TEST(Isa, EachX86SetNeedsTheSystemToSaveItsRegisters) {
  EXPECT_EQ(allowed_without(&CpuReport::leaf1_ecx, 27), "portable");
  for (const unsigned bit : {1U, 2U}) {
    EXPECT_EQ(allowed_without(&CpuReport::xcr0, bit), "portable");
  }
  for (const unsigned bit : {5U, 6U, 7U}) {
    EXPECT_EQ(allowed_without(&CpuReport::xcr0, bit), "avx-vnni avx2 portable");
  }
}

TEST(Isa, EachArmSetNeedsItsCapabilities) {
  constexpr uint64_t kDot = 1U << 20U;
  constexpr uint64_t kMatrix = 1U << 13U;
  EXPECT_EQ(allowed({.hwcap = kDot, .hwcap2 = kMatrix}), "neon-i8mm neon-dotprod portable");
  EXPECT_EQ(allowed({.hwcap = kDot, .hwcap2 = ~kMatrix}), "neon-dotprod portable");
  EXPECT_EQ(allowed({.hwcap = ~kDot, .hwcap2 = kMatrix}), "portable");
}

TEST(Isa, TheHigherX86SetsKeepTheAvx2Code) {
  for (const NamedIsa& entry : kIsas) {
    EXPECT_EQ(includes_avx2(entry.isa), std::string(entry.name).starts_with("avx")) << entry.name;
  }
}

TEST(Isa, ANameGivesItsKernelOrAnError) {
  for (const NamedIsa& entry : kIsas) {
    const test::ScopedVariable variable("TRUENEAR_ISA", entry.name);
    if (can_run(entry.isa)) {
      EXPECT_TRUE(std::string(cpu::kernel_for(choose_isa()).name).ends_with(entry.name));
    } else {
      EXPECT_ANY_THROW(choose_isa()) << entry.name;
    }
  }
}

TEST(Isa, TheBestIsTheOneThatThisMachineIsKnownToHave) {
  if (const char* known = std::getenv("TRUENEAR_TEST_BEST_ISA")) {
    const std::string kernel = cpu::kernel_for(best_isa()).name;
    EXPECT_TRUE(kernel.ends_with(known)) << kernel;
    return;
  }
#if defined(__x86_64__)
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  EXPECT_EQ(includes_avx2(best_isa()), avx2);
  EXPECT_EQ(best_isa() == Isa::kAvx512Vnni, avx2 && __builtin_cpu_supports("avx512vnni"));
#else
  GTEST_SKIP() << "TRUENEAR_TEST_BEST_ISA does not name this machine's best set";
#endif
}

}  // namespace
}  // namespace truenear::core

// Which vector instructions the CPU kernels may use.
//
// Code for an instruction set is marked with a target attribute, never built with a compiler flag:
// a flag would also apply to the inline functions of every header, and the linker may pick those
// copies for portable callers. A set's macro is defined only where the compiler can build for it.
#pragma once

#include <array>

#include "base/os/cpu_report.hpp"

#if defined(__x86_64__)
#define TRUENEAR_AVX2 [[gnu::target("avx2,fma,f16c,popcnt")]]
#if __has_include(<avxvnniintrin.h>)
#define TRUENEAR_AVX_VNNI [[gnu::target("avx2,fma,f16c,popcnt,avxvnni")]]
#endif
#if __has_include(<avx512vnniintrin.h>)
#define TRUENEAR_AVX512_VNNI [[gnu::target("avx2,fma,f16c,popcnt,avx512f,avx512vnni")]]
#define TRUENEAR_AVX512_POPCOUNT [[gnu::target("avx2,fma,f16c,popcnt,avx512f,avx512vpopcntdq")]]
#endif
#elif defined(__AARCH64EL__) && defined(__clang__)
#define TRUENEAR_NEON_DOTPROD [[gnu::target("dotprod")]]
#if __clang_major__ >= 13
#define TRUENEAR_NEON_I8MM [[gnu::target("i8mm")]]
#endif
#elif defined(__AARCH64EL__)
// The assembler wants Armv8.2 with these, and GCC inlines only into a superset of the build's
// flags.
#ifdef __ARM_FEATURE_DOTPROD
#define TRUENEAR_ARM_BASE ""
#else
#define TRUENEAR_ARM_BASE "arch=armv8.2-a+crypto"
#endif
#define TRUENEAR_NEON_DOTPROD [[gnu::target(TRUENEAR_ARM_BASE "+dotprod")]]
#if __GNUC__ >= 10
#define TRUENEAR_NEON_I8MM [[gnu::target(TRUENEAR_ARM_BASE "+i8mm")]]
#endif
#endif

namespace truenear::core {

enum class Isa { kPortable, kAvx2, kAvxVnni, kAvx512Vnni, kNeonDotprod, kNeonI8mm };

struct NamedIsa {
  Isa isa;
  const char* name;  // as in TRUENEAR_ISA
};

// Best first. Dispatch, the tests (tests/CMakeLists.txt too) and the benchmark all read this list.
inline constexpr std::array kIsas{
    NamedIsa{Isa::kAvx512Vnni, "avx512-vnni"},
    NamedIsa{Isa::kAvxVnni, "avx-vnni"},
    NamedIsa{Isa::kAvx2, "avx2"},
    NamedIsa{Isa::kNeonI8mm, "neon-i8mm"},
    NamedIsa{Isa::kNeonDotprod, "neon-dotprod"},
    NamedIsa{Isa::kPortable, "portable"},
};

// Whether this build has code for the set.
constexpr bool is_built(Isa isa) {
  bool built = isa == Isa::kPortable;
#ifdef TRUENEAR_AVX2
  built = built || isa == Isa::kAvx2;
#endif
#ifdef TRUENEAR_AVX_VNNI
  built = built || isa == Isa::kAvxVnni;
#endif
#ifdef TRUENEAR_AVX512_VNNI
  built = built || isa == Isa::kAvx512Vnni;
#endif
#ifdef TRUENEAR_NEON_DOTPROD
  built = built || isa == Isa::kNeonDotprod;
#endif
#ifdef TRUENEAR_NEON_I8MM
  built = built || isa == Isa::kNeonI8mm;
#endif
  return built;
}

// Whether code marked TRUENEAR_AVX2 may run where this set was chosen.
constexpr bool includes_avx2(Isa isa) {
  return isa == Isa::kAvx2 || isa == Isa::kAvxVnni || isa == Isa::kAvx512Vnni;
}

// Whether a machine that reports this has the instructions, and a system that has enabled them.
bool allows(const CpuReport& report, Isa isa);
// Whether this machine allows the set, and this build has code for it.
bool can_run(Isa isa);

// Whether code marked TRUENEAR_AVX512_POPCOUNT may run where this set was chosen. The first CPUs
// with AVX-512 VNNI lack it.
bool has_vector_popcount(Isa isa);

// The best that can run.
Isa best_isa();
// The one that TRUENEAR_ISA names, or else the best.
Isa choose_isa();

}  // namespace truenear::core

// Which vector instructions the CPU kernels may use.
//
// Code for an instruction set is marked with a target attribute, never built with a compiler flag:
// a flag would also apply to the inline functions of every header, and the linker may pick those
// copies for portable callers.
#pragma once

#if defined(__x86_64__)
#define TRUENEAR_AVX2 [[gnu::target("avx2,fma")]]
#endif

namespace truenear::core {

enum class Isa { kPortable, kAvx2 };

// The best that the CPU and the operating system support.
Isa best_isa();
// The one that TRUENEAR_ISA names, or else the best.
Isa choose_isa();

}  // namespace truenear::core

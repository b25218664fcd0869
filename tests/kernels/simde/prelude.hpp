// Comes before a VNNI kernel's own source, and has SIMDe build it from AVX2.
#pragma once

#define TRUENEAR_EMULATES_INSTRUCTIONS
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512/cmp.h>
#include <simde/x86/avx512/dpbusd.h>
#include <simde/x86/avx512/fmadd.h>
#include <simde/x86/avx512/set1.h>

#include "base/isa.hpp"

#undef TRUENEAR_AVX_VNNI
#undef TRUENEAR_AVX512_VNNI
#define TRUENEAR_AVX_VNNI
#define TRUENEAR_AVX512_VNNI
// The float32 product is not emulated.
#define multiply_avx512 multiply_avx2

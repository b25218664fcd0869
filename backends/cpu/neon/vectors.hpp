// What the Arm kernels share, in instructions that every AArch64 CPU has.
//
// Their multiplications are written in assembly, because Clang before 16 declares those intrinsics
// only under a compiler flag. It is volatile so that loads are not hoisted over it until sums
// spill.
#pragma once

#include <arm_neon.h>

#include <cstring>

#include "codes/lanes.hpp"

namespace truenear::cpu {

struct NeonVectors {
  using Integers = uint32_t __attribute__((vector_size(16)));
  using Floats = float __attribute__((vector_size(16)));
  using Factor = float;

  static constexpr size_t kLanes = 4;
  // 16 rows by 6 queries leave 8 of the 32 registers for operands.
  static constexpr size_t kMostSums = 24;
  static constexpr size_t kMostQueries = 6;

  // A plain load into lane 0, for a multiplication by element; a broadcast would take a turn of
  // the vector pipes on Neoverse cores.
  TRUENEAR_INLINE static void load_factor(Factor& factor, const uint32_t* step) {
    std::memcpy(&factor, step, sizeof(factor));
  }

  template <class Vector, class Value>
  TRUENEAR_INLINE static void fill(Vector& lanes, Value value) {
    lanes = value - Vector{};
  }

  TRUENEAR_INLINE static void add_product(Floats& sums, const Floats& values, float factor) {
    sums = vfmaq_n_f32(sums, values, factor);
  }

  TRUENEAR_INLINE static bool any_reaches(const Floats (&margins)[8], float threshold) {
    float32x4_t top = margins[0];
#pragma GCC unroll 8
    for (size_t vector = 1; vector < 8; ++vector) top = vmaxq_f32(top, margins[vector]);
    return vmaxvq_f32(top) >= threshold;
  }

  TRUENEAR_INLINE static uint32_t reaching(const Floats (&margins)[8], float threshold) {
    uint32x4_t bits = vdupq_n_u32(0);
#pragma GCC unroll 8
    for (size_t vector = 8; vector-- != 0;) {
      bits = vsliq_n_u32(vcgeq_f32(margins[vector], vdupq_n_f32(threshold)), bits, kLanes);
    }
    // Each lane now has four equal bits for each of its rows, of which it keeps its own.
    const uint32x4_t own{0x11111111, 0x22222222, 0x44444444, 0x88888888};
    return vaddvq_u32(vandq_u32(bits, own));
  }
};

}  // namespace truenear::cpu

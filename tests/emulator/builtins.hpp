// What the kernels expect of a CUDA compiler, and the instruction wrappers that tensor.cu leaves
// out.
#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>

#include "emulator/group.hpp"
#include "emulator/instructions.hpp"

// NOLINTBEGIN: CUDA chose these names.
#define TN_CUDA
#define TN_EMULATED
#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)
// A host thread runs one group at a time.
#define __shared__ static thread_local
#define blockIdx (Index{truenear::emulator::position.group})
#define threadIdx (Index{truenear::emulator::position.thread})

struct Index {
  unsigned x;
};

struct alignas(16) uint4 {
  unsigned x, y, z, w;
};

static inline float __uint_as_float(unsigned bits) { return std::bit_cast<float>(bits); }
static inline unsigned __float_as_uint(float value) { return std::bit_cast<unsigned>(value); }
static inline int __ffs(int bits) { return __builtin_ffs(bits); }
static inline int __popc(unsigned bits) { return std::popcount(bits); }
static inline int __clz(int bits) { return std::countl_zero(static_cast<unsigned>(bits)); }
static inline void __syncthreads() { truenear::emulator::meet_group(); }

static inline unsigned atomicAdd(unsigned* counter, unsigned amount) {
  return std::atomic_ref(*counter).fetch_add(amount, std::memory_order_relaxed);
}

// Only on shared memory, which one host thread owns.
static inline void atomicMax(unsigned* place, unsigned value) { *place = std::max(*place, value); }

static inline uint4 __ldg(const uint4* address) {
  truenear::emulator::require_alignment(address, sizeof(uint4));
  return *address;
}

static inline unsigned __shfl_xor_sync(unsigned members, unsigned value, unsigned lane_mask) {
  if (members != ~0U) truenear::emulator::fail("only whole warps can shuffle");
  return truenear::emulator::shuffle_xor(value, lane_mask);
}

static inline bool __any_sync(unsigned members, bool holds) {
  if (members != ~0U) truenear::emulator::fail("only whole warps can vote");
  return truenear::emulator::vote_any(holds);
}
// NOLINTEND

static constexpr auto tn_copy_async = truenear::emulator::copy_async;
static constexpr auto tn_commit_copies = truenear::emulator::commit_copies;
static constexpr auto tn_load_matrices = truenear::emulator::load_matrices;

static inline void tn_load_pair(unsigned* words, const uint4* piece, unsigned half) {
  truenear::emulator::load_pair(words,
                                reinterpret_cast<const char*>(piece) + std::size_t{8} * half);
}

template <size_t kPending>
static void tn_await_copies() {
  truenear::emulator::await_copies(kPending);
}

static inline void tn_multiply_add(int (&sums)[4], const unsigned (&left)[4], unsigned right_low,
                                   unsigned right_high) {
  truenear::emulator::multiply_add(sums, left, {right_low, right_high});
}

#include "emulator/instructions.hpp"

#include <algorithm>
#include <cstring>
#include <deque>
#include <vector>

#include "emulator/group.hpp"

namespace truenear::emulator {
namespace {

constexpr size_t kCopyBytes = 16;

template <class Operands>
Operands& operands_of(const WarpOperands& lanes, unsigned lane) {
  return *static_cast<Operands*>(lanes[lane]);
}

struct Shuffle {
  uint32_t value;
  unsigned lane_mask;
  uint32_t result;
};

void run_shuffle(const WarpOperands& lanes) {
  for (unsigned lane = 0; lane < kWarpLanes; ++lane) {
    auto& own = operands_of<Shuffle>(lanes, lane);
    own.result = operands_of<Shuffle>(lanes, (lane ^ own.lane_mask) % kWarpLanes).value;
  }
}

void run_vote(const WarpOperands& lanes) {
  bool holds = false;
  for (unsigned lane = 0; lane < kWarpLanes; ++lane) holds |= operands_of<bool>(lanes, lane);
  for (unsigned lane = 0; lane < kWarpLanes; ++lane) operands_of<bool>(lanes, lane) = holds;
}

struct Load {
  uint32_t* words;
  const char* address;
};

// A warp is served 128 bytes at a time, from 32 banks of four bytes.
template <unsigned kBytes>
void require_distinct_banks(const WarpOperands& lanes) {
  constexpr unsigned kLanesAtOnce = 128 / kBytes;
  for (unsigned first = 0; first < kWarpLanes; first += kLanesAtOnce) {
    const char* served[kLanesAtOnce] = {};
    for (unsigned lane = first; lane < first + kLanesAtOnce; ++lane) {
      const char* address = operands_of<Load>(lanes, lane).address;
      require_alignment(address, kBytes);
      const char*& banks = served[reinterpret_cast<uintptr_t>(address) / kBytes % kLanesAtOnce];
      if (banks != nullptr && banks != address) fail("a bank conflict in shared memory");
      banks = address;
    }
  }
}

void run_load_pair(const WarpOperands& lanes) {
  require_distinct_banks<8>(lanes);
  for (unsigned lane = 0; lane < kWarpLanes; ++lane) {
    const auto& own = operands_of<Load>(lanes, lane);
    std::memcpy(own.words, own.address, 8);
  }
}

// Lanes 8i to 8i + 7 give the rows of matrix i. Four neighbouring lanes receive one row of each.
void run_load_matrices(const WarpOperands& lanes) {
  require_distinct_banks<16>(lanes);
  for (unsigned lane = 0; lane < kWarpLanes; ++lane) {
    for (unsigned matrix = 0; matrix < 4; ++matrix) {
      const char* row = operands_of<Load>(lanes, 8 * matrix + lane / 4).address;
      std::memcpy(operands_of<Load>(lanes, lane).words + matrix, row + std::size_t{lane} % 4 * 4,
                  4);
    }
  }
}

struct MultiplyAdd {
  int32_t* c;
  const uint32_t* a;
  const uint32_t* b;
};

// The layouts are those of CUTLASS's MMA_Traits<SM80_16x8x32_S32S8S8S32_TN> (signs change none), as
// shape : stride from (lane, value) to a column-major index. A register holds four values that are
// neighbours along K.
//   A, 16 x 32 (M, K)   ((4, 8), (4, 2, 2)) : ((64, 1), (16, 8, 256))
//   B,  8 x 32 (N, K)   ((4, 8), (4, 2))    : ((32, 1), (8, 128))
//   C, 16 x 8  (M, N)   ((4, 8), (2, 2))    : ((32, 1), (16, 8))
void run_multiply_add(const WarpOperands& lanes) {
  uint8_t a[16][32];
  int8_t b[8][32];
  for (unsigned lane = 0; lane < kWarpLanes; ++lane) {
    const auto& own = operands_of<MultiplyAdd>(lanes, lane);
    for (unsigned word = 0; word < 4; ++word) {
      const unsigned index = lane % 4 * 64 + lane / 4 + word % 2 * 8 + word / 2 * 256;
      std::memcpy(&a[index % 16][index / 16], own.a + word, 4);
    }
    for (unsigned word = 0; word < 2; ++word) {
      const unsigned index = lane % 4 * 32 + lane / 4 + word * 128;
      std::memcpy(&b[index % 8][index / 8], own.b + word, 4);
    }
  }
  // Compilers vectorise the products well only from 16 bits.
  int16_t wide_a[16][32];
  int16_t wide_b[8][32];
  for (unsigned m = 0; m < 16; ++m) std::copy_n(a[m], 32, wide_a[m]);
  for (unsigned n = 0; n < 8; ++n) std::copy_n(b[n], 32, wide_b[n]);
  for (unsigned lane = 0; lane < kWarpLanes; ++lane) {
    for (unsigned value = 0; value < 4; ++value) {
      const unsigned index = lane % 4 * 32 + lane / 4 + value % 2 * 16 + value / 2 * 8;
      int32_t sum = 0;
      for (unsigned k = 0; k < 32; ++k) sum += wide_a[index % 16][k] * wide_b[index / 16][k];
      // Without .satfinite the instruction wraps.
      int32_t& c = operands_of<MultiplyAdd>(lanes, lane).c[value];
      c = static_cast<int32_t>(int64_t{c} + sum);
    }
  }
}

struct Copy {
  void* to;
  const void* from;
  size_t group;
};

struct CopyQueue {
  std::deque<Copy> copies;
  size_t committed_groups = 0;
};

CopyQueue& own_copies() {
  thread_local std::vector<CopyQueue> queues;
  if (queues.size() <= position.thread) queues.resize(position.thread + 1);
  return queues[position.thread];
}

}  // namespace

void require_alignment(const void* address, size_t bytes) {
  if (reinterpret_cast<uintptr_t>(address) % bytes != 0) fail("a misaligned access");
}

uint32_t shuffle_xor(uint32_t value, unsigned lane_mask) {
  Shuffle operands{value, lane_mask, 0};
  meet_warp(&run_shuffle, &operands);
  return operands.result;
}

bool vote_any(bool holds) {
  meet_warp(&run_vote, &holds);
  return holds;
}

void load_pair(uint32_t* words, const void* address) {
  Load operands{words, static_cast<const char*>(address)};
  meet_warp(&run_load_pair, &operands);
}

void load_matrices(uint32_t (&words)[4], const void* line) {
  Load operands{words, static_cast<const char*>(line)};
  meet_warp(&run_load_matrices, &operands);
}

void multiply_add(int32_t (&c)[4], const uint32_t (&a)[4], const uint32_t (&b)[2]) {
  MultiplyAdd operands{c, a, b};
  meet_warp(&run_multiply_add, &operands);
}

void copy_async(void* to, const void* from) {
  require_alignment(to, kCopyBytes);
  require_alignment(from, kCopyBytes);
  std::memset(to, 0xA5, kCopyBytes);
  CopyQueue& queue = own_copies();
  queue.copies.push_back({to, from, queue.committed_groups});
}

void commit_copies() { ++own_copies().committed_groups; }

void await_copies(size_t pending_groups) {
  auto& [copies, committed_groups] = own_copies();
  while (!copies.empty() && copies.front().group + pending_groups < committed_groups) {
    std::memcpy(copies.front().to, copies.front().from, kCopyBytes);
    copies.pop_front();
  }
}

}  // namespace truenear::emulator

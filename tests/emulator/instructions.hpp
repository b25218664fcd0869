// PTX instructions, as the instruction set defines them. Nothing here knows any kernel's indexing.
#pragma once

#include <cstddef>
#include <cstdint>

namespace truenear::emulator {

// Every access must be aligned to its size.
void require_alignment(const void* address, size_t bytes);

// shfl.sync.bfly and vote.sync.any over a whole warp.
uint32_t shuffle_xor(uint32_t value, unsigned lane_mask);
bool vote_any(bool holds);

// ld.shared.v2.b32 by a whole warp, and ldmatrix.m8n8.x4.b16. Both refuse bank conflicts.
void load_pair(uint32_t* words, const void* address);
void load_matrices(uint32_t (&words)[4], const void* line);

// mma.m16n8k32.row.col.s32.u8.s8.s32
void multiply_add(int32_t (&c)[4], const uint32_t (&a)[4], const uint32_t (&b)[2]);

// cp.async of 16 bytes. The destination is spoilt at once and filled only by the wait, so reading
// it too early and reusing it too early both show.
void copy_async(void* to, const void* from);
void commit_copies();
void await_copies(size_t pending_groups);

}  // namespace truenear::emulator

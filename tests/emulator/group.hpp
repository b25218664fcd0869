// The threads of one group, and the places where they meet.
#pragma once

#include <array>

namespace truenear::emulator {

inline constexpr unsigned kWarpLanes = 32;

struct Position {
  unsigned group;
  unsigned thread;
};
inline constinit thread_local Position position{};

using Kernel = void (*)(void** arguments);
using WarpOperands = std::array<void*, kWarpLanes>;
using WarpInstruction = void (*)(const WarpOperands& lanes);

[[noreturn]] void fail(const char* cause);

// Each warp runs alone from one barrier to the next, first to last in even groups and last to first
// in odd ones, so that a missing barrier shows whichever warp it fails to hold back.
void run_group(Kernel kernel, void** arguments, unsigned group, unsigned threads);

void meet_group();
// Runs `instruction` once, when every lane of the warp has brought its operands.
void meet_warp(WarpInstruction instruction, void* operands);

}  // namespace truenear::emulator

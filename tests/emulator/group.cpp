#include "emulator/group.hpp"

#include <cstdio>
#include <cstdlib>
#include <memory>
#include <vector>

#include "emulator/fiber.hpp"

namespace truenear::emulator {
namespace {

enum class Stop : unsigned char { kInstruction, kBarrier, kEnd };

// A host thread keeps its fibers from one launch to the next.
struct Scheduler {
  Fiber own;
  std::vector<std::unique_ptr<Fiber>> threads;
  Kernel kernel = nullptr;
  void** arguments = nullptr;
  // Where the running warp's first lane stopped.
  Stop stop = Stop::kEnd;
  WarpInstruction instruction = nullptr;
  WarpOperands operands{};
};
thread_local Scheduler* running = nullptr;

// Each lane hands over to the next, and the last one to the scheduler.
void stop_at(Stop stop, WarpInstruction instruction = nullptr, void* operands = nullptr) {
  Scheduler* scheduler = running;
  if (scheduler == nullptr) fail("threads meet in a kernel that is listed as a plain loop");
  const unsigned thread = position.thread++;
  const unsigned lane = thread % kWarpLanes;
  if (lane == 0) {
    scheduler->stop = stop;
    scheduler->instruction = instruction;
  } else if (scheduler->stop != stop || scheduler->instruction != instruction) {
    fail("a warp's lanes diverge where they must meet");
  }
  scheduler->operands[lane] = operands;
  scheduler->threads[thread]->switch_to(lane + 1 == kWarpLanes ? scheduler->own
                                                               : *scheduler->threads[thread + 1]);
}

void run_thread() {
  for (;;) {
    running->kernel(running->arguments);
    stop_at(Stop::kEnd);
  }
}

Stop run_warp(Scheduler& scheduler, unsigned warp) {
  for (;;) {
    position.thread = warp * kWarpLanes;
    scheduler.own.switch_to(*scheduler.threads[position.thread]);
    if (scheduler.stop != Stop::kInstruction) return scheduler.stop;
    scheduler.instruction(scheduler.operands);
  }
}

}  // namespace

void fail(const char* cause) {
  std::fprintf(stderr, "kernel emulator, group %u: %s\n", position.group, cause);
  std::abort();
}

void run_group(Kernel kernel, void** arguments, unsigned group, unsigned threads) {
  thread_local Scheduler scheduler;
  while (scheduler.threads.size() < threads) {
    scheduler.threads.push_back(std::make_unique<Fiber>(&run_thread));
  }
  scheduler.kernel = kernel;
  scheduler.arguments = arguments;
  running = &scheduler;
  position.group = group;
  const unsigned warps = threads / kWarpLanes;
  for (unsigned ended = 0; ended < warps;) {
    if (ended != 0) fail("some warps end while others wait at a barrier");
    for (unsigned turn = 0; turn < warps; ++turn) {
      if (run_warp(scheduler, group % 2 == 0 ? turn : warps - 1 - turn) == Stop::kEnd) ++ended;
    }
  }
  running = nullptr;
}

void meet_group() { stop_at(Stop::kBarrier); }

void meet_warp(WarpInstruction instruction, void* operands) {
  stop_at(Stop::kInstruction, instruction, operands);
}

}  // namespace truenear::emulator

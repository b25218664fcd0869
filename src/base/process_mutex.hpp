#pragma once

#include <atomic>
#include <chrono>
#include <thread>

#include "base/os/process.hpp"

namespace truenear::core {

// A mutex for rare events that a forked child can always take: it records which process holds it,
// and one held by the parent counts as free. What it guards must be usable at every step.
class ProcessMutex {
 public:
  [[nodiscard]] bool try_lock() {
    const os::ProcessId self = os::process_id();
    return holder_.exchange(self, std::memory_order_acquire) != self;
  }
  void lock() {
    while (!try_lock()) std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  void unlock() { holder_.store(0, std::memory_order_release); }

 private:
  std::atomic<os::ProcessId> holder_{0};
};

}  // namespace truenear::core

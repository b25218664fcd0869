#pragma once

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <thread>

namespace truenear::core {

// A mutex for rare events that a forked child can always take: it records which process holds it,
// and one held by the parent counts as free. What it guards must be usable at every step.
class ProcessMutex {
 public:
  [[nodiscard]] bool try_lock() {
    const pid_t self = getpid();
    return holder_.exchange(self, std::memory_order_acquire) != self;
  }
  void lock() {
    while (!try_lock()) std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  void unlock() { holder_.store(0, std::memory_order_release); }

 private:
  std::atomic<pid_t> holder_{0};
};

}  // namespace truenear::core

// Busy waiting, for waits far shorter than a trip through the kernel.
#pragma once

#include <atomic>
#include <chrono>
#include <thread>

namespace truenear::core {

inline void relax_cpu() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

// Whether `ready` came true before the time was up.
template <class Ready>
bool spin_until(std::chrono::microseconds limit, const Ready& ready) {
  if (ready()) return true;
  const auto deadline = std::chrono::steady_clock::now() + limit;
  do {
    for (int round = 0; round < 16; ++round) {
      if (ready()) return true;
      relax_cpu();
    }
  } while (std::chrono::steady_clock::now() < deadline);
  return false;
}

class SpinLock {
 public:
  void lock() {
    const auto is_free = [this] { return !held_.load(std::memory_order_relaxed); };
    while (held_.exchange(true, std::memory_order_acquire)) {
      // A holder that takes this long has lost its core.
      if (!spin_until(std::chrono::microseconds(20), is_free)) std::this_thread::yield();
    }
  }
  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> held_{false};
};

}  // namespace truenear::core

// Keeps a thread that meets a finalising interpreter from aborting the process.
#pragma once

#include <chrono>
#include <thread>

namespace truenear::python {

// Before 3.14, a finalising interpreter ends a daemon thread that wants the GIL with pthread_exit.
// That unwinds the stack, which aborts the process at the first noexcept or catch-all frame. This
// guard stops the unwinding by parking the thread for good, as later versions do themselves.
class ParkIfUnwound {
 public:
  ParkIfUnwound() = default;
  ParkIfUnwound(const ParkIfUnwound&) = delete;
  ParkIfUnwound(ParkIfUnwound&&) = delete;
  ParkIfUnwound& operator=(const ParkIfUnwound&) = delete;
  ParkIfUnwound& operator=(ParkIfUnwound&&) = delete;
  ~ParkIfUnwound() {
    if (armed_) {
      park();
    }
  }

  void disarm() { armed_ = false; }

 private:
  [[noreturn]] static void park() {
    for (;;) {
      std::this_thread::sleep_for(std::chrono::hours(1));
    }
  }

  bool armed_ = true;
};

}  // namespace truenear::python

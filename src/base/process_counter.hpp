#pragma once

#include <atomic>
#include <cstdint>

#include "base/os/process.hpp"

namespace truenear::core {

// Counts threads that are in the middle of something. A forked child has none of those threads, so
// there it starts again from 0.
class ProcessCounter {
 public:
  [[nodiscard]] uint32_t count() const {
    const uint64_t value = value_.load();
    return static_cast<uint32_t>(value) == 0 ? 0 : count_in(value, os::process_id());
  }

  // Both return the count before. It never falls under 0.
  uint32_t enter() { return add(1); }
  uint32_t leave() { return add(-1); }

 private:
  static uint32_t count_in(uint64_t value, os::ProcessId process) {
    return value >> 32U == process ? static_cast<uint32_t>(value) : 0;
  }

  uint32_t add(int change) {
    const os::ProcessId process = os::process_id();
    for (uint64_t value = value_.load();;) {
      const uint32_t before = count_in(value, process);
      const uint32_t after = before == 0 && change < 0 ? 0 : before + static_cast<uint32_t>(change);
      if (value_.compare_exchange_weak(value, uint64_t{process} << 32U | after)) {
        return before;
      }
    }
  }

  std::atomic<uint64_t> value_{0};
};

}  // namespace truenear::core

#pragma once

#include <algorithm>
#include <atomic>

#include "gpu/fork_guard.hpp"
#include "gpu/runtime.hpp"

namespace truenear::gpu {

// Left free for lanes and the driver, so that a full device can still be searched.
inline uint64_t working_bytes(const DeviceInfo& info) {
  return std::min(uint64_t{1} << 30, info.memory_bytes / 4);
}

// Decides what of a gallery stays on the device. The rest is streamed through it for each call.
class Residency {
 public:
  class Allocation {
   public:
    // Stays empty if there is no room.
    Allocation(Residency& residency, size_t bytes);
    ~Allocation() { residency_.used_ -= bytes_; }
    Allocation(const Allocation&) = delete;
    Allocation& operator=(const Allocation&) = delete;

    [[nodiscard]] Buffer* buffer() const { return buffer_.get(); }

   private:
    Residency& residency_;
    Owned<Buffer> buffer_;
    size_t bytes_;
  };

  // Reads TRUENEAR_DEVICE_MEMORY.
  explicit Residency(const OpenDevice& device);

 private:
  Owned<Buffer> try_allocate(size_t bytes);

  const OpenDevice& device_;
  uint64_t limit_;
  std::atomic<uint64_t> used_{0};
};

}  // namespace truenear::gpu

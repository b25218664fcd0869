// The order in which writers that share a file take its lock. The system's own wait for a lock
// cannot be given up, and is not fair. So each waiter marks its time of arrival, and the one with
// the lowest mark asks for the lock.
#pragma once

#include <chrono>

#include "base/progress.hpp"
#include "storage/format.hpp"

namespace truenear::storage {

class WriterQueue {
 public:
  using Seconds = std::chrono::duration<double>;

  explicit WriterQueue(Seconds patience) : patience_(patience) {}

  // Locks the file. Returns false if it loses its name first.
  [[nodiscard]] bool lock(const NamedFile& file, core::Progress& progress);
  // Sleeps a little, or fails with EWOULDBLOCK once the patience has run out.
  void wait(const std::string& path, core::Progress& progress) const;

 private:
  using Clock = std::chrono::steady_clock;

  Seconds patience_;
  Clock::time_point arrival_ = Clock::now();
};

}  // namespace truenear::storage

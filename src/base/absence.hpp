#pragma once

#include <atomic>
#include <chrono>

namespace truenear::core {

// Counts the holders of a lock that are out in the caller's code: in a progress callback, or
// between the calls of a transaction. Only there can a holder come to wait for a thread that waits
// for it.
class Absence {
 public:
  using Clock = std::chrono::steady_clock;

  void begin() noexcept {
    changed_at_ = Clock::now();
    ++count_;
  }
  void end() noexcept {
    changed_at_ = Clock::now();
    --count_;
  }

  // For a thread that has waited since then: whether a holder has been away for all of `patience`.
  // Once one waiter has given up, those that follow it need not wait as long.
  bool outlasts(Clock::time_point waiting_since, std::chrono::duration<double> patience) {
    if (count_ <= 0) return false;
    const Clock::time_point since = changed_at_;
    if (since != given_up_on_.load() && Clock::now() - std::max(since, waiting_since) < patience)
      return false;
    given_up_on_ = since;
    return true;
  }

 private:
  std::atomic<int> count_{0};
  std::atomic<Clock::time_point> changed_at_{};
  std::atomic<Clock::time_point> given_up_on_{};
};

}  // namespace truenear::core

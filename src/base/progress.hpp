#pragma once

#include <truenear/truenear.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <functional>
#include <thread>

#include "base/absence.hpp"
#include "base/failure.hpp"
#include "base/float_environment.hpp"
#include "base/scope_exit.hpp"

namespace truenear::core {

// Tells the caller how far a call has come, and lets it cancel.
class Progress {
 public:
  static constexpr std::chrono::milliseconds kInterval{50};

  explicit Progress(tn_progress hook = {}) : hook_(hook) {
    if (hook_.callback != nullptr) due_ = std::chrono::steady_clock::now() + kInterval;
  }

  // Any thread may call this. It throws once the call is cancelled or abandoned, and runs the
  // callback only on the caller's thread and when a report is due.
  void report(double share_done) {
    if (abandoned_.load(std::memory_order_relaxed)) throw Abandoned();
    if (hook_.callback == nullptr && watcher_ == nullptr) return;
    if (std::this_thread::get_id() != caller_) return;
    if (watcher_ != nullptr) (*watcher_)(share_done);
    if (hook_.callback == nullptr || std::chrono::steady_clock::now() < due_) return;
    const DefaultFloatEnvironment undoes_changes_by_callback;
    shown_ = std::max(shown_, share_done);  // a call may scan more than once
    if (absence_ != nullptr) absence_->begin();
    const ScopeExit come_back([this] {
      if (absence_ != nullptr) absence_->end();
    });
    if (hook_.callback(hook_.context, shown_) != 0) {
      fail(TN_ERROR_CANCELLED, "the call was cancelled; nothing was changed");
    }
    due_ = std::chrono::steady_clock::now() + kInterval;
  }

  // Makes the other threads of a call that has failed stop at their next report.
  void abandon() { abandoned_.store(true, std::memory_order_relaxed); }
  struct Abandoned {};
  // Once those threads have stopped, lets the call make another attempt.
  void resume() { abandoned_.store(false, std::memory_order_relaxed); }

  // A watcher sees every report on the caller's thread, and may throw. Null for none.
  using Watcher = std::function<void(double share_done)>;
  void set_watcher(const Watcher* watcher) { watcher_ = watcher; }
  // That of the lock that the caller holds, or null.
  void set_absence(Absence* absence) { absence_ = absence; }

 private:
  Absence* absence_ = nullptr;
  std::atomic<bool> abandoned_{false};
  tn_progress hook_;
  const Watcher* watcher_ = nullptr;
  double shown_ = 0;
  std::thread::id caller_ = std::this_thread::get_id();
  std::chrono::steady_clock::time_point due_;
};

}  // namespace truenear::core

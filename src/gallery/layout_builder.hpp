#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <memory>

#include "base/fair_lock.hpp"
#include "base/process_counter.hpp"
#include "gallery/gallery.hpp"

namespace truenear::core {

// Decides when a gallery's layouts are built, and on which threads:
//
// - in the background, once searches have cost a good share of what building will;
// - at the start of a call that is so long that it repays them alone;
// - when the user asks.
//
// The background thread is one of the gallery's. Other calls get one thread fewer while it runs,
// and where the limit is one, scans and the builder take turns.
class LayoutBuilder {
 public:
  // `gallery` is read only under `lock`, and may change or become null between times.
  LayoutBuilder(FairLock& lock, const std::unique_ptr<Gallery>& gallery, ThreadLimit threads)
      : lock_(lock), gallery_(gallery), threads_(std::move(threads)) {}
  LayoutBuilder(const LayoutBuilder&) = delete;
  LayoutBuilder& operator=(const LayoutBuilder&) = delete;

  // Under the lock: builds all that is due, now. What is finished stays if the rest is cancelled.
  void build_all(Progress& progress);

  // During a Pause, once the gallery is on another back end.
  void forget_failures();

  // While this lives, there is no background thread.
  class Pause {
   public:
    explicit Pause(LayoutBuilder& builder);
    ~Pause() { builder_.pauses_.leave(); }
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;

   private:
    LayoutBuilder& builder_;
  };

  // Held under the lock for the length of a scan, before which it may build.
  class Admission {
   public:
    // `work` is about what the scan would cost for each value of the gallery, in the units of
    // tn_work_shape.
    Admission(LayoutBuilder& builder, double work, Progress& progress);
    ~Admission();
    Admission(const Admission&) = delete;
    Admission& operator=(const Admission&) = delete;

    // For work that the codes left over, in all, and for each value of a row. A layout's finer
    // codes would have spared most of it.
    void add_work(double work) const { builder_.work_seen_ += work; }

   private:
    LayoutBuilder& builder_;
    bool takes_turns_ = false;
  };

 private:
  void weigh(double work, Progress& progress);
  void build_here(Progress& progress, bool shows_share);
  void start_background();
  void work_in_background() noexcept;
  void take_turn();
  void log_failure(const char* cause) const;
  void back_off();
  void start_afresh();

  FairLock& lock_;
  const std::unique_ptr<Gallery>& gallery_;
  ThreadLimit threads_;
  ProcessCounter pauses_;
  // The background thread, whether it works or waits. Only while it works is it in threads_ too.
  std::shared_ptr<ProcessCounter> alive_ = std::make_shared<ProcessCounter>();

  // Of scans since the last building ended.
  std::atomic<double> work_seen_{0};
  std::atomic<uint32_t> scans_seen_{0};
  std::atomic<uint32_t> failures_{0};
  // The background thread must not log: the callback may need a lock, such as Python's, that is
  // held by a thread that waits for it to end. So the next scan logs its failure.
  std::atomic<bool> has_failed_{false};
  std::array<char, 256> failure_{};

  ProcessCounter scans_;  // under way, where the limit is one thread
  std::atomic<bool> wants_turn_{false};
  std::atomic<bool> has_turn_{false};
  std::chrono::steady_clock::time_point turn_ends_;
};

}  // namespace truenear::core

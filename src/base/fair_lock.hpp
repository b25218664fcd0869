#pragma once

#include <atomic>
#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>

#include "base/progress.hpp"

namespace truenear::core {

// A readers-writer lock for a gallery. Unlike std::shared_mutex it serves threads in order of
// arrival, so neither side starves; a wait can be cancelled; and it cannot hang after a fork, when
// a progress callback re-enters, or when the holder waits for the waiter.
class FairLock {
 public:
  // kAlone keeps all others out as kWrite does, but for work that leaves the gallery whole wherever
  // a fork may come.
  enum class Access { kRead, kWrite, kAlone };
  // Whether to give up on a holder that stays away. Only a thread that nobody awaits can do
  // without.
  enum class Patience { kLimited, kEndless };

  FairLock();
  ~FairLock();
  FairLock(const FairLock&) = delete;
  FairLock& operator=(const FairLock&) = delete;

  [[nodiscard]] bool is_kept_by_this_thread() const {
    return state_.keeper == std::this_thread::get_id();
  }

  // Makes this thread the keeper, once the one that is has no call running. False if none is.
  [[nodiscard]] bool adopt();

  // Whether this thread's call comes from the callback of another on the same gallery.
  [[nodiscard]] bool is_held_twice_by_this_thread() const;

  [[nodiscard]] Absence& absence() { return state_.absence; }

  class Hold {
   public:
    Hold(FairLock& lock, Access access, Progress& progress, Patience patience = Patience::kLimited);
    ~Hold();
    Hold(const Hold&) = delete;
    Hold& operator=(const Hold&) = delete;

    // For a write hold: this thread keeps the lock between calls, until a later hold lets it go.
    void keep_afterwards() noexcept;
    void let_go_afterwards() noexcept;

   private:
    friend FairLock;
    explicit Hold(FairLock& lock);

    FairLock& lock_;
    const Hold* outer_;  // what this thread held before
    bool acquired_ = false;
    bool is_keepers_ = false;  // the outermost hold of the thread that keeps the lock
  };

 private:
  struct State {
    std::mutex mutex;
    std::condition_variable changed;
    std::list<Access> queue;
    size_t readers = 0;
    bool writing = false;
    bool stays_whole = false;  // while writing
    std::atomic<std::thread::id> keeper{};
    bool is_keeper_in = false;
    bool forked_in_write = false;
    Absence absence;
  };

  void acquire(Access access, Progress& progress, Patience patience);
  void wait_in_queue(std::unique_lock<std::mutex>& lock, Access access, Progress& progress,
                     Patience patience);
  void require_holder_to_return(Absence::Clock::time_point waiting_since);
  [[nodiscard]] bool admits(Access access) const;
  void read_out_of_turn();
  void release();
  [[nodiscard]] bool enter_as_keeper();
  void leave_as_keeper();
  static void reset_all_after_fork();

  static const bool kForkHandlersInstalled;
  State state_;
  FairLock* previous_ = nullptr;
  FairLock* next_ = nullptr;
};

}  // namespace truenear::core

#include "base/fair_lock.hpp"

#include <charconv>
#include <new>
#include <utility>

#include "base/failure.hpp"
#include "base/os/process.hpp"
#include "base/scope_exit.hpp"

namespace truenear::core {
namespace {

// Every lock is on one list, so that a forked child can find them.
std::mutex list_mutex;
FairLock* first_lock = nullptr;

thread_local const FairLock::Hold* innermost_hold = nullptr;

uint32_t seconds_of_patience() {
  constexpr uint32_t kUsual = 10;
  const std::string text = os::environment_variable("TRUENEAR_WAIT_SECONDS");
  uint32_t seconds = kUsual;
  const char* const end = text.data() + text.size();
  if (!text.empty() && (std::from_chars(text.data(), end, seconds).ptr != end || seconds == 0))
    fail_input("TRUENEAR_WAIT_SECONDS is '", text, "'; it must be a whole number above 0");
  return seconds;
}

}  // namespace

const bool FairLock::kForkHandlersInstalled =
    os::on_fork({[] { list_mutex.lock(); }, [] { list_mutex.unlock(); }, reset_all_after_fork});

// The child has none of the threads that held or awaited a lock. Making the fork wait for writers
// instead could deadlock: the forking thread may hold what a writer's progress callback needs.
void FairLock::reset_all_after_fork() {
  for (FairLock* lock = first_lock; lock != nullptr; lock = lock->next_) {
    const State& state = lock->state_;
    const bool torn = (state.writing && !state.stays_whole) || state.forked_in_write;
    new (&lock->state_) State;
    lock->state_.forked_in_write = torn;
  }
  list_mutex.unlock();
}

FairLock::FairLock() {
  const std::lock_guard guard(list_mutex);
  next_ = first_lock;
  if (next_ != nullptr) next_->previous_ = this;
  first_lock = this;
}

FairLock::~FairLock() {
  const std::lock_guard guard(list_mutex);
  (previous_ != nullptr ? previous_->next_ : first_lock) = next_;
  if (next_ != nullptr) next_->previous_ = previous_;
}

bool FairLock::is_held_twice_by_this_thread() const {
  size_t holds = 0;
  for (const Hold* hold = innermost_hold; hold != nullptr; hold = hold->outer_) {
    holds += &hold->lock_ == this ? 1 : 0;
  }
  return holds > 1;
}

bool FairLock::admits(Access access) const {
  return !state_.writing && (access == Access::kRead || state_.readers == 0);
}

void FairLock::acquire(Access access, Progress& progress, Patience patience) {
  std::unique_lock lock(state_.mutex);
  if (state_.forked_in_write) {
    fail_input("this process was forked while another thread was changing the gallery, so its ",
               "copy is not whole; fork between changes, or build the gallery in the child");
  }
  if (!state_.queue.empty() || !admits(access)) wait_in_queue(lock, access, progress, patience);
  if (access != Access::kRead) {
    state_.stays_whole = access == Access::kAlone;
    state_.writing = true;
  } else {
    ++state_.readers;
  }
}

void FairLock::wait_in_queue(std::unique_lock<std::mutex>& lock, Access access, Progress& progress,
                             Patience patience) {
  const auto start = Absence::Clock::now();
  const auto place = state_.queue.insert(state_.queue.end(), access);
  const ScopeExit leave_queue([&] {
    if (!lock.owns_lock()) lock.lock();
    state_.queue.erase(place);
    state_.changed.notify_all();
  });
  const auto my_turn = [&] { return place == state_.queue.begin() && admits(access); };
  while (!state_.changed.wait_for(lock, Progress::kInterval, my_turn)) {
    lock.unlock();
    progress.report(0.0);
    if (patience == Patience::kLimited) require_holder_to_return(start);
    lock.lock();
  }
}

void FairLock::require_holder_to_return(Absence::Clock::time_point waiting_since) {
  const uint32_t seconds = seconds_of_patience();
  if (!state_.absence.outlasts(waiting_since, std::chrono::seconds(seconds))) return;
  fail_input(
      "another thread has held the gallery for ", seconds, " s without using it, in ",
      state_.keeper != std::thread::id() ? "a transaction" : "a progress callback",
      ", and may be waiting for this very call; nothing was changed. Make a transaction's calls ",
      "on its own thread, or set TRUENEAR_WAIT_SECONDS to wait longer");
}

void FairLock::release() {
  const std::lock_guard guard(state_.mutex);
  state_.writing = false;
  if (state_.readers != 0) --state_.readers;
  if (!state_.queue.empty()) state_.changed.notify_all();
}

bool FairLock::adopt() {
  if (is_kept_by_this_thread()) return true;
  std::unique_lock lock(state_.mutex);
  const auto start = Absence::Clock::now();
  while (
      !state_.changed.wait_for(lock, Progress::kInterval, [this] { return !state_.is_keeper_in; }))
    require_holder_to_return(start);
  if (state_.keeper == std::thread::id()) return false;
  state_.keeper = std::this_thread::get_id();
  return true;
}

bool FairLock::enter_as_keeper() {
  if (!is_kept_by_this_thread()) return false;
  const std::lock_guard guard(state_.mutex);
  if (!is_kept_by_this_thread()) return false;
  state_.is_keeper_in = true;
  state_.absence.end();
  return true;
}

void FairLock::leave_as_keeper() {
  const std::lock_guard guard(state_.mutex);
  state_.is_keeper_in = false;
  if (state_.keeper != std::thread::id()) state_.absence.begin();
  state_.changed.notify_all();
}

// For a read from the callback of a call that is still waiting, which must not queue behind it.
void FairLock::read_out_of_turn() {
  std::unique_lock lock(state_.mutex);
  const auto start = Absence::Clock::now();
  while (!state_.changed.wait_for(lock, Progress::kInterval, [this] { return !state_.writing; }))
    require_holder_to_return(start);
  ++state_.readers;
}

FairLock::Hold::Hold(FairLock& lock) : lock_(lock), outer_(std::exchange(innermost_hold, this)) {}

// Delegating makes the destructor run if the body throws.
FairLock::Hold::Hold(FairLock& lock, Access access, Progress& progress, Patience patience)
    : Hold(lock) {
  bool nested = false;
  bool covered = false;
  for (const Hold* hold = outer_; hold != nullptr; hold = hold->outer_) {
    if (&hold->lock_ != &lock) continue;
    nested = true;
    covered = covered || hold->acquired_;
  }
  if (nested && access != Access::kRead) {
    fail_input("a gallery cannot be changed from the progress callback of a call on it");
  }
  // Callbacks run only where the gallery is whole, so a nested read can share the outer hold.
  is_keepers_ = !nested && lock.enter_as_keeper();
  if (covered || is_keepers_ || (nested && lock.is_kept_by_this_thread())) return;
  if (nested) {
    lock.read_out_of_turn();
  } else {
    lock.acquire(access, progress, patience);
  }
  acquired_ = true;
}

void FairLock::Hold::keep_afterwards() noexcept {
  const std::lock_guard guard(lock_.state_.mutex);
  lock_.state_.keeper = std::this_thread::get_id();
  lock_.state_.is_keeper_in = true;
  acquired_ = false;
  is_keepers_ = true;
}

void FairLock::Hold::let_go_afterwards() noexcept {
  lock_.state_.keeper = std::thread::id();
  acquired_ = true;
}

FairLock::Hold::~Hold() {
  innermost_hold = outer_;
  if (is_keepers_) lock_.leave_as_keeper();
  if (acquired_) lock_.release();
}

}  // namespace truenear::core

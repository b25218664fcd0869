#include "base/thread_pool.hpp"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <new>

#include "base/cores.hpp"
#include "base/float_environment.hpp"
#include "base/os/process.hpp"
#include "base/spin.hpp"

namespace truenear::core {
namespace {

// Long enough to bridge the gap between calls made in a loop, whose searches can be shorter than a
// wake-up; short enough to leave the cores to a model that runs between them.
constexpr std::chrono::microseconds kSpinTime{150};

struct Job {
  Task task;
  void* context;
  size_t count;
  size_t free_seats;  // guarded by the pool's mutex, like `older`
  Job* older = nullptr;
  std::atomic<size_t> next_index{0};
  std::atomic<size_t> helpers{0};
  std::atomic<bool> failed{false};
  std::exception_ptr failure = nullptr;

  void work() noexcept {
    for (size_t index = next_index++; index < count; index = next_index++) {
      try {
        task(context, index);
      } catch (...) {
        if (!failed.exchange(true)) failure = std::current_exception();
        next_index = count;
      }
    }
  }
};

// Callers come and go, as when they take turns at Python's lock, so a crowd is remembered.
constexpr std::chrono::milliseconds kCrowdMemory{5};

struct Crowd {
  std::atomic<ptrdiff_t> callers{0};  // under 0 after a fork from a callback
  std::atomic<size_t> last_size{1};
  std::atomic<std::chrono::steady_clock::time_point> forgotten_at{};
};

class Pool {
 public:
  alignas(64) Crowd crowd;

  void run(Job& job) {
    post(job);
    job.work();
    withdraw(job);
    const auto finished = [&job] { return job.helpers == 0; };
    if (spin_until(kSpinTime, finished)) return;
    std::unique_lock lock = acquire();
    ++waiting_callers_;
    helper_left_.wait(lock, finished);
    --waiting_callers_;
  }

 private:
  // The mutex is held for nanoseconds, and sleeping on it would cost microseconds.
  std::unique_lock<std::mutex> acquire() {
    if (!spin_until(std::chrono::microseconds(10), [this] { return mutex_.try_lock(); })) {
      mutex_.lock();
    }
    return {mutex_, std::adopt_lock};
  }

  void post(Job& job) {
    size_t to_wake = 0;
    {
      const std::unique_lock lock = acquire();
      // If the system allows no more threads, those that exist do the work.
      const auto serve = [](void* self) { static_cast<Pool*>(self)->serve(); };
      while (workers_ < job.free_seats && os::start_thread(serve, this)) ++workers_;
      job.older = newest_;
      newest_ = &job;
      to_wake = std::min(sleepers_, job.free_seats);
      ++posts_;
    }
    for (; to_wake > 0; --to_wake) posted_.notify_one();
  }

  void withdraw(const Job& job) {
    const std::unique_lock lock = acquire();
    Job** link = &newest_;
    while (*link != &job) link = &(*link)->older;
    *link = job.older;
  }

  Job* take_seat() {
    for (Job* job = newest_; job != nullptr; job = job->older) {
      if (job->free_seats == 0 || job->next_index >= job->count) continue;
      --job->free_seats;
      ++job->helpers;
      return job;
    }
    return nullptr;
  }

  [[noreturn]] void serve() {
    const DefaultFloatEnvironment environment;
    std::unique_lock lock = acquire();
    while (true) {
      if (Job* job = take_seat()) {
        lock.unlock();
        job->work();
        --job->helpers;  // the job may be gone after this
        lock = acquire();
        if (waiting_callers_ != 0) helper_left_.notify_all();
        continue;
      }
      const auto has_news = [this, seen = posts_.load()] { return posts_ != seen; };
      lock.unlock();
      spin_until(kSpinTime, has_news);
      lock = acquire();
      ++sleepers_;
      posted_.wait(lock, has_news);
      --sleepers_;
    }
  }

  std::mutex mutex_;
  std::condition_variable posted_;
  std::condition_variable helper_left_;
  Job* newest_ = nullptr;
  size_t workers_ = 0;
  size_t sleepers_ = 0;
  size_t waiting_callers_ = 0;
  alignas(64) std::atomic<size_t> posts_{0};
};

// Never destroyed, since workers outlive main(). A forked child has none of them, and its copy of
// the mutex may be held, so it builds a new pool in the same place.
alignas(Pool) std::byte pool_storage[sizeof(Pool)];

Pool& pool() {
  static Pool* const made = [] {
    os::on_fork({.in_child = [] { new (pool_storage) Pool; }});
    return new (pool_storage) Pool;
  }();
  return *made;
}

// Made at load, so that no fork can come in the middle of it.
[[maybe_unused]] const Pool& kPoolAtLoad = pool();

}  // namespace

Caller::Caller() {
  Crowd& crowd = pool().crowd;
  const ptrdiff_t size = ++crowd.callers;
  if (size <= 1) return;
  crowd.last_size = static_cast<size_t>(size);
  crowd.forgotten_at = std::chrono::steady_clock::now() + kCrowdMemory;
}

Caller::~Caller() { --pool().crowd.callers; }

size_t Caller::share_of_cores() {
  const Crowd& crowd = pool().crowd;
  if (std::chrono::steady_clock::now() >= crowd.forgotten_at.load()) return SIZE_MAX;
  return std::max<size_t>(1, available_cores() / crowd.last_size);
}

void parallel_for(size_t count, size_t threads, Task task, void* context) {
  if (std::min(count, threads) <= 1) {
    for (size_t index = 0; index < count; ++index) task(context, index);
    return;
  }
  Job job{task, context, count, std::min(count, threads) - 1};
  pool().run(job);
  if (job.failure) std::rethrow_exception(job.failure);
}

}  // namespace truenear::core

#include "base/os/process.hpp"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#if defined(__linux__)
#include <sys/auxv.h>
#endif

#include <array>
#include <csignal>
#include <cstdlib>
#include <memory>
#include <new>
#include <thread>

#include "base/os/posix/privilege.hpp"

namespace truenear::os {
namespace {

// musl gives a thread 128 KiB, which a vendor's driver or a log callback may well overrun.
constexpr size_t kLeastStackBytes = size_t{2} << 20;

struct Start {
  void (*body)(void* context);
  void* context;
};

void* run_thread(void* start) {
  const Start own = *std::unique_ptr<Start>(static_cast<Start*>(start));
  own.body(own.context);
  return nullptr;
}

}  // namespace

ProcessId process_id() noexcept { return static_cast<ProcessId>(getpid()); }

bool is_privileged() {
#if defined(__linux__)
  return getauxval(AT_SECURE) != 0;
#else
  return issetugid() != 0;
#endif
}

std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr || is_privileged() ? "" : value;
}

bool on_fork(const ForkHandlers& handlers) noexcept {
  return pthread_atfork(handlers.before, handlers.in_parent, handlers.in_child) == 0;
}

size_t allowed_cores() {
#if defined(__linux__)
  std::array<cpu_set_t, 8> mask{};  // one set holds only 1,024 cores
  if (sched_getaffinity(0, sizeof(mask), mask.data()) == 0) {
    return static_cast<size_t>(CPU_COUNT_S(sizeof(mask), mask.data()));
  }
#endif
  return std::thread::hardware_concurrency();
}

bool start_thread(void (*body)(void* context), void* context) noexcept {
  auto* start = new (std::nothrow) Start{body, context};
  pthread_attr_t attributes;
  if (start == nullptr || pthread_attr_init(&attributes) != 0) {
    delete start;
    return false;
  }
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  size_t stack_bytes = 0;
  pthread_attr_getstacksize(&attributes, &stack_bytes);
  if (stack_bytes < kLeastStackBytes) pthread_attr_setstacksize(&attributes, kLeastStackBytes);

  // Signals belong to the host program's threads; a new thread inherits this mask.
  sigset_t all;
  sigset_t saved;
  sigfillset(&all);
  for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE}) sigdelset(&all, fault);
  pthread_sigmask(SIG_SETMASK, &all, &saved);
  pthread_t thread{};
  const bool started = pthread_create(&thread, &attributes, run_thread, start) == 0;
  pthread_sigmask(SIG_SETMASK, &saved, nullptr);
  pthread_attr_destroy(&attributes);
  if (!started) delete start;
  return started;
}

ThreadEnd::ThreadEnd(void (*finish)(void* value)) noexcept {
  pthread_key_t key{};
  has_key_ = pthread_key_create(&key, finish) == 0;
  key_ = key;
}

bool ThreadEnd::expect(void* value) const noexcept {
  return has_key_ && pthread_setspecific(static_cast<pthread_key_t>(key_), value) == 0;
}

}  // namespace truenear::os

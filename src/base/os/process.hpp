// This process: its identity, its environment, its forks and its threads.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace truenear::os {

// Never 0. Comparing it with an earlier one tells a forked child that it is one.
using ProcessId = uint32_t;
ProcessId process_id() noexcept;

// The variable's value; empty if it is unset, or if the program is set-uid and so must not be
// steered by whoever starts it.
std::string environment_variable(const char* name);

// Any of them may be null.
struct ForkHandlers {
  void (*before)();
  void (*in_parent)();
  void (*in_child)();
};
// Returns false if memory ran out. Windows has no fork, and never calls them.
bool on_fork(const ForkHandlers& handlers) noexcept;

// The cores on which this thread may run.
size_t allowed_cores();

// Starts a thread that nobody joins and that takes no signals. Returns false if the system refuses.
bool start_thread(void (*body)(void* context), void* context) noexcept;

// Hands a thread's value to a function when that thread ends. A thread-local destructor would do,
// but the C library aborts if it has no memory to register one.
class ThreadEnd {
 public:
  explicit ThreadEnd(void (*finish)(void* value)) noexcept;
  // Returns false if the function will not be called.
  [[nodiscard]] bool expect(void* value) const noexcept;

 private:
  uintptr_t key_ = 0;
  bool has_key_ = false;
};

}  // namespace truenear::os

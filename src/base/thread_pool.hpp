// One pool for the process. Its threads start when first needed, and afresh after a fork.
#pragma once

#include <cstddef>

namespace truenear::core {

// Held by a thread for the length of its own work. Where several threads keep calling, they fill
// the cores by themselves, and helpers would only get in their way.
class Caller {
 public:
  Caller();
  ~Caller();
  Caller(const Caller&) = delete;
  Caller& operator=(const Caller&) = delete;

  // The cores divided among the callers of the last few milliseconds; no limit if it was alone.
  [[nodiscard]] static size_t share_of_cores();
};

using Task = void (*)(void* context, size_t index);

// Runs task(context, i) for every i below count, handed out in rising order, on this thread and up
// to threads - 1 others. Once a task throws, no more are started and its exception is rethrown.
// Any number of threads may call this at once, also from inside a task.
void parallel_for(size_t count, size_t threads, Task task, void* context);

template <class Body>
void parallel_for(size_t count, size_t threads, Body body) {
  parallel_for(
      count, threads, [](void* context, size_t index) { (*static_cast<Body*>(context))(index); },
      &body);
}

}  // namespace truenear::core

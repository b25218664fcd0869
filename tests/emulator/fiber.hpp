#pragma once

#include <cstddef>
#include <memory>

#if !defined(__x86_64__) || !defined(__ELF__)
#define TRUENEAR_UCONTEXT
#include <ucontext.h>
#endif

namespace truenear::emulator {

// A stack that runs only when it is switched to, always on one host thread.
class Fiber {
 public:
  // Stands for the calling thread's own stack.
  Fiber() = default;
  // `body` must never return.
  explicit Fiber(void (*body)());
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;

  // This fiber must be the running one.
  void switch_to(Fiber& next);

 private:
  static void start();
  static void finish_switch(void* fake_stack);

  void (*body_)() = nullptr;
  std::unique_ptr<char[]> stack_;
  const void* stack_bottom_ = nullptr;
  size_t stack_bytes_ = 0;
#ifdef TRUENEAR_UCONTEXT
  ucontext_t context_{};
#else
  void* stack_pointer_ = nullptr;
#endif
};

}  // namespace truenear::emulator

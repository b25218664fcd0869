#include "emulator/fiber.hpp"

#include <algorithm>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/common_interface_defs.h>
#endif

#ifndef TRUENEAR_UCONTEXT
// swapcontext makes a system call, and one tile of a scan switches some 100,000 times.
extern "C" void truenear_switch_stack(void** saved, void* next);
asm(R"(
  .pushsection .text
  .globl truenear_switch_stack
  .hidden truenear_switch_stack
  .type truenear_switch_stack, @function
truenear_switch_stack:
  .irp name, rbx, rbp, r12, r13, r14, r15
  push %\name
  .endr
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  .irp name, r15, r14, r13, r12, rbp, rbx
  pop %\name
  .endr
  ret
  .popsection
)");
#endif

namespace truenear::emulator {
namespace {

// Not a power of two, or the tops of all stacks would compete for the same cache sets.
constexpr size_t kStackBytes = 64 * 1024 + 320;

struct Switch {
  Fiber* from;
  Fiber* to;
};
thread_local Switch last_switch;

}  // namespace

Fiber::Fiber(void (*body)())
    : body_(body),
      stack_(std::make_unique_for_overwrite<char[]>(kStackBytes)),
      stack_bottom_(stack_.get()),
      stack_bytes_(kStackBytes) {
#ifdef TRUENEAR_UCONTEXT
  getcontext(&context_);
  context_.uc_stack.ss_sp = stack_.get();
  context_.uc_stack.ss_size = kStackBytes;
  makecontext(&context_, &start, 0);
#else
  // Six saved registers, where to resume, and a null return address that ends backtraces.
  using Word = void (*)();
  Word* frame = reinterpret_cast<Word*>(stack_.get() + kStackBytes) - 8;
  std::fill_n(frame, 8, nullptr);
  frame[6] = &start;
  stack_pointer_ = frame;
#endif
}

void Fiber::start() {
  finish_switch(nullptr);
  last_switch.to->body_();
}

void Fiber::finish_switch([[maybe_unused]] void* fake_stack) {
#ifdef __SANITIZE_ADDRESS__
  __sanitizer_finish_switch_fiber(fake_stack, &last_switch.from->stack_bottom_,
                                  &last_switch.from->stack_bytes_);
#endif
}

void Fiber::switch_to(Fiber& next) {
  last_switch = {this, &next};
  void* fake_stack = nullptr;
#ifdef __SANITIZE_ADDRESS__
  __sanitizer_start_switch_fiber(&fake_stack, next.stack_bottom_, next.stack_bytes_);
#endif
#ifdef TRUENEAR_UCONTEXT
  swapcontext(&context_, &next.context_);
#else
  truenear_switch_stack(&stack_pointer_, next.stack_pointer_);
#endif
  finish_switch(fake_stack);
}

}  // namespace truenear::emulator

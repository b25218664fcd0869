#include "base/os/process.hpp"

#include <process.h>

#include <bit>
#include <new>

#include "base/os/windows/api.hpp"

namespace truenear::os {
namespace {

struct Start {
  void (*body)(void* context);
  void* context;
};

unsigned __stdcall run_thread(void* start) {
  const Start taken = *std::unique_ptr<Start>(static_cast<Start*>(start));
  taken.body(taken.context);
  return 0;
}

// Our threads, and the ends of other threads, run this library's code until the process ends.
void keep_loaded() noexcept {
  static const wchar_t here = 0;
  HMODULE module = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN, &here,
                     &module);
}

}  // namespace

ProcessId process_id() noexcept { return GetCurrentProcessId(); }

std::string environment_variable(const char* name) {
  // Most are unset, and those cost no memory.
  if (GetEnvironmentVariableA(name, nullptr, 0) == 0) return "";
  return narrow(text_from([wide_name = wide(name)](wchar_t* buffer, DWORD size) {
    return GetEnvironmentVariableW(wide_name.c_str(), buffer, size);
  }));
}

bool on_fork(const ForkHandlers& /*handlers*/) noexcept { return true; }

size_t allowed_cores() {
  // A mask covers one group of at most 64 cores, so it counts only where it has been narrowed.
  DWORD_PTR allowed = 0;
  DWORD_PTR present = 0;
  if (GetProcessAffinityMask(GetCurrentProcess(), &allowed, &present) != 0 && allowed != present)
    return static_cast<size_t>(std::popcount(allowed));
  return GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
}

bool start_thread(void (*body)(void* context), void* context) noexcept {
  auto* start = new (std::nothrow) Start{body, context};
  if (start == nullptr) return false;
  keep_loaded();
  const uintptr_t started = _beginthreadex(nullptr, 0, run_thread, start, 0, nullptr);
  const Handle thread(reinterpret_cast<HANDLE>(started));  // NOLINT(performance-no-int-to-ptr)
  if (!thread) delete start;
  return thread != nullptr;
}

ThreadEnd::ThreadEnd(void (*finish)(void* value)) noexcept
    : key_(FlsAlloc(finish)), has_key_(key_ != FLS_OUT_OF_INDEXES) {
  keep_loaded();
}

bool ThreadEnd::expect(void* value) const noexcept {
  return has_key_ && FlsSetValue(static_cast<DWORD>(key_), value) != 0;
}

}  // namespace truenear::os

#include "cuda/family/runtime.hpp"

#include <array>
#include <cstdio>
#include <utility>

#include "base/failure.hpp"

namespace truenear::cuda_family {

Runtime::Runtime(const tn_host& host, core::SharedLibrary library, const DriverCalls& calls)
    : host_(host), library_(std::move(library)), calls_(calls) {
  calls_.bind(library_);
}

void Runtime::fail_call(const char* symbol, Status status) const {
  core::fail(status == kOutOfMemory ? TN_ERROR_MEMORY : TN_ERROR_BACKEND, symbol, " failed with ",
             take_error(status), " (", status, ")");
}

void Runtime::log_failure(const char* symbol, const char* error) const noexcept {
  // Allocates nothing, since it may run while bad_alloc unwinds the stack.
  std::array<char, 256> text{};
  std::snprintf(text.data(), text.size(), "%s failed with %s while cleaning up", symbol, error);
  // After a lost context every such call fails, and the call that met the loss has told of it.
  host_.log(TN_LOG_INFO, text.data());
}

}  // namespace truenear::cuda_family

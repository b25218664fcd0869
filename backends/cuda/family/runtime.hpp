#pragma once

#include <truenear/plugin.h>

#include <string>

#include "base/shared_library.hpp"
#include "cuda/family/calls.hpp"

namespace truenear::cuda_family {

// A vendor's opened library, and the checking of its calls.
class Runtime {
 public:
  Runtime(const tn_host& host, core::SharedLibrary library, const DriverCalls& calls);
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  virtual ~Runtime() = default;

  [[nodiscard]] const core::SharedLibrary& library() const { return library_; }
  [[nodiscard]] const DriverCalls& calls() const { return calls_; }
  void log(tn_log_level level, const std::string& text) const { host_.log(level, text.c_str()); }

  template <class Signature, class... Arguments>
  void call(const Call<Signature>& which, Arguments... arguments) const {
    const Status status = which.function(arguments...);
    if (status != kSuccess) fail_call(which.symbol, status);
  }

  // For cleaning up, where a failure can only be logged.
  template <class Signature, class... Arguments>
  void attempt(const Call<Signature>& which, Arguments... arguments) const noexcept {
    const Status status = which.function(arguments...);
    if (status != kSuccess) log_failure(which.symbol, take_error(status));
  }

  [[noreturn]] void fail_call(const char* symbol, Status status) const;
  void log_failure(const char* symbol, const char* error) const noexcept;

  // Names the error of the call that this thread has just made. The string is static.
  [[nodiscard]] virtual const char* take_error(Status status) const noexcept = 0;

 private:
  const tn_host& host_;
  core::SharedLibrary library_;
  DriverCalls calls_;
};

}  // namespace truenear::cuda_family

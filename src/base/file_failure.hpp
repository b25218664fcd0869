#pragma once

#include <cerrno>
#include <string>
#include <system_error>

#include "base/failure.hpp"

namespace truenear::core {

// For a system call that has just failed: "cannot ACTION PATH", and the system's words.
[[noreturn]] inline void fail_for_errno(const char* action, const std::string& path) {
  const int error = errno;
  fail(TN_ERROR_FILE, "cannot ", action, " ", path, ": ", std::generic_category().message(error));
}

}  // namespace truenear::core

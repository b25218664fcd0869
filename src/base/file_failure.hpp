#pragma once

#include <cerrno>
#include <string>
#include <system_error>

#include "base/failure.hpp"

namespace truenear::core {

template <class... Parts>
[[noreturn]] void fail_file(int error_number, const Parts&... parts) {
  throw Failure(TN_ERROR_FILE, concat(parts...), error_number);
}

// For a system call that has just failed: "cannot ACTION PATH", and the system's words.
[[noreturn]] inline void fail_for_errno(const char* action, const std::string& path) {
  const int error = errno;
  fail_file(error, "cannot ", action, " ", path, ": ", std::generic_category().message(error));
}

}  // namespace truenear::core

#pragma once

#include <unistd.h>

#include <cstdlib>
#include <string_view>

namespace truenear::core {

// The variable's value; empty if it is unset, or if the program is set-uid and so must not be
// steered by whoever starts it.
inline std::string_view environment_variable(const char* name) {
#if defined(__linux__)
  const char* value = secure_getenv(name);
#else
  const char* value = issetugid() != 0 ? nullptr : std::getenv(name);
#endif
  return value == nullptr ? "" : value;
}

}  // namespace truenear::core

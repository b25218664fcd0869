#ifndef TRUENEAR_CPP_VERSION_HPP
#define TRUENEAR_CPP_VERSION_HPP

#include <string_view>

#include "abi.hpp"
#include "call.hpp"

TRUENEAR_NAMESPACE_BEGIN

// Whether there is a library that can serve these headers. Under TRUENEAR_RUNTIME_LOAD this counts
// as a use, so it opens the library if no call has yet.
[[nodiscard]] inline bool available() noexcept {
  try {
    return detail::is_compatible(TRUENEAR_CALL(tn_abi_version)());
  } catch (...) {
    return false;
  }
}

// The release of the library in use, such as "0.1.0".
inline std::string_view version() { return TRUENEAR_CALL(tn_version)(); }

TRUENEAR_NAMESPACE_END

#endif

#ifndef TRUENEAR_CPP_ERROR_HPP
#define TRUENEAR_CPP_ERROR_HPP

#include <cerrno>
#include <cstddef>
#include <string>

#include "call.hpp"
#include "exceptions.hpp"

TRUENEAR_NAMESPACE_BEGIN
namespace detail {

// The one place where a status becomes an exception.
inline void check(tn_status status) {
  if (status == TN_OK) return;
  const char* message = TRUENEAR_CALL(tn_last_error)();
  switch (status) {
    case TN_ERROR_INPUT:
      throw InputError(message);
    case TN_ERROR_BACKEND:
      throw BackendError(message);
    case TN_ERROR_FILE:
      if (TRUENEAR_CALL(tn_last_errno)() == EWOULDBLOCK) throw LockedError(message, EWOULDBLOCK);
      throw FileError(message, TRUENEAR_CALL(tn_last_errno)());
    case TN_ERROR_MEMORY:
      throw MemoryError(message);
    case TN_ERROR_CANCELLED:
      throw Cancelled(message);
    default:
      throw Error(message);
  }
}

inline void check_index(std::size_t index, std::size_t size) {
  if (index >= size) {
    throw InputError("index " + std::to_string(index) + " is out of range for a size of " +
                     std::to_string(size));
  }
}

// The C ABI would silently cut the string short.
inline void check_no_nul(const std::string& text, const char* what) {
  if (text.find('\0') != std::string::npos) {
    throw InputError(std::string(what) + " must not hold a NUL character");
  }
}

}  // namespace detail
TRUENEAR_NAMESPACE_END

#endif

#ifndef TRUENEAR_CPP_ERROR_HPP
#define TRUENEAR_CPP_ERROR_HPP

#include <cstddef>
#include <stdexcept>
#include <string>

#include "call.hpp"

namespace truenear {

// The base of every failure that truenear reports. The call that threw has changed nothing.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// An argument is wrong; the message says which and why.
class InputError : public Error {
 public:
  using Error::Error;
};

// A back end is unavailable or has failed.
class BackendError : public Error {
 public:
  using Error::Error;
};

class FileError : public Error {
 public:
  using Error::Error;
};

// The library ran out of memory. Allocations in these headers throw std::bad_alloc as usual.
class MemoryError : public Error {
 public:
  using Error::Error;
};

// A progress callback returned false.
class Cancelled : public Error {
 public:
  using Error::Error;
};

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
      throw FileError(message);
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
}  // namespace truenear

#endif

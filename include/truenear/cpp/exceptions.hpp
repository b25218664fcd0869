#ifndef TRUENEAR_CPP_EXCEPTIONS_HPP
#define TRUENEAR_CPP_EXCEPTIONS_HPP

#include <stdexcept>
#include <string>
#include <system_error>

#include "mode.hpp"

// Unlike the rest of the front end, these types are the same in both modes and in every module, so
// that one module can catch what another throws.
#define TRUENEAR_SHARED_TYPE TRUENEAR_VISIBILITY("default")

namespace truenear {

// The base of every failure that truenear reports. The call that threw has changed nothing.
class TRUENEAR_SHARED_TYPE Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// An argument is wrong; the message says which and why.
class TRUENEAR_SHARED_TYPE InputError : public Error {
 public:
  using Error::Error;
};

// A back end is unavailable or has failed.
class TRUENEAR_SHARED_TYPE BackendError : public Error {
 public:
  using Error::Error;
};

class TRUENEAR_SHARED_TYPE FileError : public Error {
 public:
  explicit FileError(const std::string& message, int error_number = 0)
      : Error(message), error_number_(error_number) {}

  // The system's cause, such as std::errc::no_such_file_or_directory; false if there is none.
  [[nodiscard]] std::error_code code() const { return {error_number_, std::generic_category()}; }

 private:
  int error_number_;
};

// Another writer has the file. The same call may succeed later.
class TRUENEAR_SHARED_TYPE LockedError : public FileError {
 public:
  using FileError::FileError;
};

// The library ran out of memory. Allocations in these headers throw std::bad_alloc as usual.
class TRUENEAR_SHARED_TYPE MemoryError : public Error {
 public:
  using Error::Error;
};

// A progress callback returned false.
class TRUENEAR_SHARED_TYPE Cancelled : public Error {
 public:
  using Error::Error;
};

// Under TRUENEAR_RUNTIME_LOAD: the library is missing or incompatible, or lacks the function.
class TRUENEAR_SHARED_TYPE LibraryError : public Error {
 public:
  using Error::Error;
};

}  // namespace truenear

#endif

// Errors travel as exceptions inside a binary, and as a status and a message between binaries.
#pragma once

#include <truenear/truenear.h>

#include <locale>
#include <new>
#include <sstream>
#include <stdexcept>
#include <string>

namespace truenear::core {

class Failure : public std::runtime_error {
 public:
  Failure(tn_status status, const std::string& message, int error_number = 0)
      : std::runtime_error(message), status_(status), error_number_(error_number) {}
  [[nodiscard]] tn_status status() const noexcept { return status_; }
  // The errno that stands for the cause, or 0.
  [[nodiscard]] int error_number() const noexcept { return error_number_; }

 private:
  tn_status status_;
  int error_number_;
};

template <class... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream text;
  // A stream would otherwise swallow bad_alloc, and follow the host program's digit grouping.
  text.exceptions(std::ios::badbit);
  text.imbue(std::locale::classic());
  (text << ... << parts);
  return text.str();
}

template <class... Parts>
[[noreturn]] void fail(tn_status status, const Parts&... parts) {
  throw Failure(status, concat(parts...));
}

template <class... Parts>
[[noreturn]] void fail_input(const Parts&... parts) {
  fail(TN_ERROR_INPUT, parts...);
}

// Runs `body` at a C boundary, handing the message of whatever it throws to `set_error`.
template <class Body>
tn_status to_status(void (*set_error)(const char*), const Body& body) noexcept {
  try {
    body();
    return TN_OK;
  } catch (const Failure& failure) {
    set_error(failure.what());
    return failure.status();
  } catch (const std::bad_alloc&) {
    set_error("out of memory; nothing was changed");
    return TN_ERROR_MEMORY;
  } catch (const std::length_error&) {
    set_error("out of memory: the request is larger than the address space; nothing was changed");
    return TN_ERROR_MEMORY;
  } catch (const std::exception& error) {
    set_error(error.what());
    return TN_ERROR_INTERNAL;
  } catch (...) {
    set_error("an exception of unknown type crossed the library");
    return TN_ERROR_INTERNAL;
  }
}

}  // namespace truenear::core

#include "errors.h"

#include <nanobind/nanobind.h>

#include <cerrno>
#include <exception>
#include <new>

#include "text.h"

namespace nb = nanobind;

namespace truenear::python {
namespace {

const char* exception_name(tn_status status) {
  switch (status) {
    case TN_ERROR_INPUT:
      return "InputError";
    case TN_ERROR_BACKEND:
      return "BackendError";
    case TN_ERROR_MEMORY:
      return "OutOfMemoryError";
    default:
      return "Error";
  }
}

void set_error(tn_status status, const char* message, int error_number) {
  const nb::module_ errors = nb::module_::import_("truenear._errors");
  const nb::object text = nb::steal(decode_leniently(message));
  if (!text.is_valid()) return;
  // The two differ only on Windows, where Python gives the first name to a socket's error.
  if (error_number == EWOULDBLOCK) error_number = EAGAIN;
  const nb::object error = status == TN_ERROR_FILE ? errors.attr("file_error")(text, error_number)
                                                   : errors.attr(exception_name(status))(text);
  PyErr_SetObject(error.type().ptr(), error.ptr());
}

}  // namespace

void raise_error(tn_status status, const char* message, int error_number) {
  set_error(status, message, error_number);
  throw nb::python_error();
}

void check(tn_status status) {
  if (status != TN_OK) {
    raise_error(status, tn_last_error(), tn_last_errno());
  }
}

void translate_allocation_failures() {
  nb::register_exception_translator([](const std::exception_ptr& exception, void* /*payload*/) {
    try {
      std::rethrow_exception(exception);
    } catch (const std::bad_alloc&) {
      set_error(TN_ERROR_MEMORY, "out of memory", 0);
    }
  });
}

}  // namespace truenear::python

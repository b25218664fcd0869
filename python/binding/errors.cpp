#include "errors.h"

#include <nanobind/nanobind.h>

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
    case TN_ERROR_FILE:
      return "FileError";
    case TN_ERROR_MEMORY:
      return "OutOfMemoryError";
    default:
      return "Error";
  }
}

void set_error(tn_status status, const char* message) {
  const nb::object type = nb::module_::import_("truenear._errors").attr(exception_name(status));
  const nb::object text = nb::steal(decode_leniently(message));
  if (text.is_valid()) {
    PyErr_SetObject(type.ptr(), text.ptr());
  }
}

}  // namespace

void raise_error(tn_status status, const char* message) {
  set_error(status, message);
  throw nb::python_error();
}

void check(tn_status status) {
  if (status != TN_OK) {
    raise_error(status, tn_last_error());
  }
}

void translate_allocation_failures() {
  nb::register_exception_translator([](const std::exception_ptr& exception, void* /*payload*/) {
    try {
      std::rethrow_exception(exception);
    } catch (const std::bad_alloc&) {
      set_error(TN_ERROR_MEMORY, "out of memory");
    }
  });
}

}  // namespace truenear::python

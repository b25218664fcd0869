// The library's text as Python strings.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <cstring>
#include <optional>
#include <string>

namespace truenear::python {

// The text may quote a file name, an environment variable or part of an id, which need not be whole
// UTF-8. Returns a new reference, or null with the Python error set.
inline PyObject* decode_leniently(const char* text) {
  return PyUnicode_DecodeUTF8(text, static_cast<Py_ssize_t>(std::strlen(text)), "replace");
}

// None for null.
inline nanobind::object optional_text(const char* text,
                                      PyObject* (*decode)(const char*) = decode_leniently) {
  if (text == nullptr) {
    return nanobind::none();
  }
  nanobind::object decoded = nanobind::steal(decode(text));
  if (!decoded.is_valid()) {
    throw nanobind::python_error();
  }
  return decoded;
}

inline const char* text_or_null(const std::optional<std::string>& text) {
  return text ? text->c_str() : nullptr;
}

}  // namespace truenear::python

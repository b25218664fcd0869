// The library's text as Python strings.
#pragma once

#include <nanobind/nanobind.h>

#include <cstring>

namespace truenear::python {

// The text may quote a file name, an environment variable or part of an id, which need not be whole
// UTF-8. Returns a new reference, or null with the Python error set.
inline PyObject* decode_leniently(const char* text) {
  return PyUnicode_DecodeUTF8(text, static_cast<Py_ssize_t>(std::strlen(text)), "replace");
}

}  // namespace truenear::python

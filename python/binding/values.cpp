#include "values.h"

#include <cstring>
#include <memory>
#include <string>

#include "base/failure.hpp"
#include "errors.h"

namespace nb = nanobind;

namespace truenear::python {
namespace {

// It gathers the way to the value as it is thrown up through the tree.
struct Refusal {
  std::string problem;
  std::string path = {};
};

// What truenear._values makes of a date or a time.
struct Timestamp {
  int64_t microseconds;
  bool has_zone;
};

nb::object helper(const char* name) { return nb::module_::import_("truenear._values").attr(name); }

// So that no Python code that runs meanwhile can change or free the items.
nb::tuple frozen(PyObject* sequence) {
  auto items = nb::steal<nb::tuple>(PySequence_Tuple(sequence));
  if (!items.is_valid()) throw nb::python_error();
  return items;
}

}  // namespace

Value::Value(nb::handle object, const char* name) {
  try {
    root_ = convert(object, 0);
  } catch (const Refusal& refusal) {
    raise_error(TN_ERROR_INPUT, core::concat(name, refusal.path, " ", refusal.problem).c_str(), 0);
  }
}

tn_value Value::convert(nb::handle object, size_t depth) {
  // The library states the limit. This one is for a list that holds itself.
  if (depth > TN_MAX_DEPTH + 1)
    throw Refusal{"is nested more deeply than the limit of " + std::to_string(TN_MAX_DEPTH)};
  PyObject* const pointer = object.ptr();
  if (object.is_none()) return {};
  if (PyUnicode_Check(pointer)) return convert_text(object);
  if (PyBool_Check(pointer))
    return tn_integer_of(TN_VALUE_BOOL, nullptr, pointer == Py_True ? 1 : 0);
  if (PyFloat_Check(pointer)) return tn_float64(nullptr, PyFloat_AsDouble(pointer));
  if (PyDict_Check(pointer)) return convert_dict(object, depth);
  if (PyList_Check(pointer) || PyTuple_Check(pointer)) return convert_list(object, depth);
  if (!PyLong_Check(pointer)) return convert_other(object, depth);
  int overflow = 0;
  const int64_t integer = PyLong_AsLongLongAndOverflow(pointer, &overflow);
  if (overflow != 0) throw Refusal{"does not fit in int64; give it as a string"};
  return tn_int64(nullptr, integer);
}

tn_value Value::convert_other(nb::handle object, size_t depth) {
  const nb::object plain = helper("plain")(object);
  if (plain.is(Py_NotImplemented)) {
    throw Refusal{std::string("has the type ") + nb::inst_name(object).c_str() +
                  ", which is neither JSON nor a time"};
  }
  if (!nb::isinstance<Timestamp>(plain)) return convert(plain, depth);
  const auto time = nb::cast<Timestamp>(plain);
  return tn_integer_of(time.has_zone ? TN_VALUE_TIMESTAMP : TN_VALUE_LOCAL_TIMESTAMP, nullptr,
                       time.microseconds);
}

tn_value Value::convert_text(nb::handle text) {
  Py_ssize_t size = 0;
  const char* bytes = PyUnicode_AsUTF8AndSize(text.ptr(), &size);
  if (bytes == nullptr) {
    PyErr_Clear();
    throw Refusal{"is not valid Unicode"};
  }
  texts_.push_back(nb::borrow(text));
  return {.kind = TN_VALUE_STRING, .count = static_cast<size_t>(size), .as = {.text = bytes}};
}

tn_value Value::convert_list(nb::handle items, size_t depth) {
  const nb::tuple all = frozen(items.ptr());
  std::vector<tn_value>& values = items_.emplace_back();
  values.reserve(all.size());
  try {
    for (const nb::handle item : all) values.push_back(convert(item, depth + 1));
  } catch (Refusal& refusal) {
    refusal.path = core::concat("[", values.size(), "]", refusal.path);
    throw;
  }
  return tn_list(nullptr, values.data(), values.size());
}

tn_value Value::convert_dict(nb::handle members, size_t depth) {
  const auto copy = nb::steal<nb::dict>(PyDict_Copy(members.ptr()));
  if (!copy.is_valid()) throw nb::python_error();
  std::vector<tn_value>& values = items_.emplace_back();
  values.reserve(copy.size());
  for (const auto [key, member] : copy) {
    try {
      if (!PyUnicode_Check(key.ptr())) throw Refusal{"has a key that is not a string"};
      const tn_value name = convert_text(key);
      if (std::strlen(name.as.text) != name.count) throw Refusal{"has a key with a NUL character"};
      values.push_back(convert(member, depth + 1));
      values.back().name = name.as.text;
    } catch (Refusal& refusal) {
      refusal.path = core::concat("[", nb::repr(key).c_str(), "]", refusal.path);
      throw;
    }
  }
  return tn_object(nullptr, values.data(), values.size());
}

nb::object to_python(const tn_value& value) {
  switch (value.kind) {
    case TN_VALUE_BOOL:
      return nb::bool_(value.as.integer != 0);
    case TN_VALUE_INT64:
      return nb::int_(value.as.integer);
    case TN_VALUE_FLOAT64:
      return nb::float_(value.as.real);
    case TN_VALUE_STRING:
      return nb::str(value.as.text, value.count);
    case TN_VALUE_TIMESTAMP:
    case TN_VALUE_LOCAL_TIMESTAMP:
      return helper("as_datetime")(value.as.integer, value.kind == TN_VALUE_TIMESTAMP);
    case TN_VALUE_LIST: {
      nb::list items;
      for (size_t index = 0; index < value.count; ++index)
        items.append(to_python(value.as.items[index]));
      return items;
    }
    case TN_VALUE_OBJECT: {
      nb::dict members;
      for (size_t index = 0; index < value.count; ++index) {
        // Interned, so that a million rows share their keys.
        const nb::object name = nb::steal(PyUnicode_InternFromString(value.as.items[index].name));
        if (!name.is_valid()) throw nb::python_error();
        members[name] = to_python(value.as.items[index]);
      }
      return members;
    }
    default:
      return nb::none();
  }
}

nb::object take_value(tn_value* value) {
  const std::unique_ptr<tn_value, void (*)(tn_value*)> owned(value, tn_value_free);
  return to_python(*owned);
}

void bind_values(nb::module_& module) {
  nb::class_<Timestamp>(module, "Timestamp").def(nb::init<int64_t, bool>());
  nb::class_<Value>(module, "Value")
      .def(nb::init<nb::handle, const char*>(), nb::arg().none(), nb::arg());
}

}  // namespace truenear::python

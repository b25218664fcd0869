#include "keys.h"

#include <nanobind/stl/optional.h>

#include <algorithm>
#include <cstring>

namespace nb = nanobind;

namespace truenear::python {
namespace {

bool has_value(const tn_keys& keys, size_t index) {
  if (keys.kind == TN_KEYS_NONE || (keys.present != nullptr && keys.present[index] == 0)) {
    return false;
  }
  return keys.kind == TN_KEYS_INT64 || keys.strings[index] != nullptr;
}

bool all_integers(const tn_keys& keys) {
  if (keys.kind != TN_KEYS_INT64) {
    return keys.kind == TN_KEYS_NONE && keys.count == 0;
  }
  return keys.present == nullptr || std::all_of(keys.present, keys.present + keys.count,
                                                [](uint8_t present) { return present != 0; });
}

nb::object key_at(const tn_keys& keys, size_t index) {
  if (!has_value(keys, index)) {
    return nb::none();
  }
  if (keys.kind == TN_KEYS_INT64) {
    return nb::int_(keys.integers[index]);
  }
  return nb::str(keys.strings[index]);
}

bool is_plain_string(nb::handle value) {
  if (PyUnicode_CheckExact(value.ptr()) == 0) {
    return false;
  }
  Py_ssize_t size = 0;
  const char* text = PyUnicode_AsUTF8AndSize(value.ptr(), &size);
  if (text == nullptr) {
    PyErr_Clear();
    return false;
  }
  return std::strlen(text) == static_cast<size_t>(size);
}

}  // namespace

Keys Keys::absent(size_t count) { return {TN_KEYS_NONE, count}; }

Keys Keys::integers(const Column<int64_t>& values, const std::optional<Column<uint8_t>>& present) {
  Keys keys(TN_KEYS_INT64, values.size());
  keys.integers_.assign(values.data(), values.data() + values.size());
  if (present) {
    if (present->size() != values.size()) {
      throw nb::value_error("expected one flag for each value");
    }
    keys.present_.assign(present->data(), present->data() + present->size());
  }
  return keys;
}

Keys Keys::strings(const nb::tuple& values) {
  Keys keys(TN_KEYS_STRING, values.size());
  keys.string_owner_ = values;
  keys.strings_.reserve(values.size());
  for (const nb::handle value : values) {
    const char* text = value.is_none() ? nullptr : PyUnicode_AsUTF8AndSize(value.ptr(), nullptr);
    if (text == nullptr && !value.is_none()) {
      throw nb::python_error();
    }
    keys.strings_.push_back(text);
  }
  return keys;
}

std::optional<Keys> Keys::plain(const nb::list& values) {
  const nb::tuple items(values);
  size_t gaps = 0;
  size_t texts = 0;
  for (const nb::handle item : items) {
    gaps += item.is_none() ? 1U : 0U;
    texts += is_plain_string(item) ? 1U : 0U;
  }
  if (gaps + texts == items.size()) {
    return texts == 0 ? absent(gaps) : strings(items);
  }
  Keys keys(TN_KEYS_INT64, items.size());
  for (const nb::handle item : items) {
    int64_t value = 0;
    if (!item.is_none() && (PyLong_CheckExact(item.ptr()) == 0 || !nb::try_cast(item, value))) {
      return std::nullopt;
    }
    keys.integers_.push_back(value);
    keys.present_.push_back(item.is_none() ? 0 : 1);
  }
  return keys;
}

tn_keys Keys::view() const {
  return {.kind = kind_,
          .count = count_,
          .integers = integers_.data(),
          .strings = strings_.data(),
          .present = present_.empty() ? nullptr : present_.data()};
}

nb::object keys_to_objects(const tn_keys& keys) {
  nb::list items;
  for (size_t index = 0; index < keys.count; ++index) {
    items.append(key_at(keys, index));
  }
  return nb::module_::import_("numpy").attr("array")(items, "object");
}

nb::object keys_to_array(const tn_keys& keys, const Shape& shape, nb::handle owner) {
  if (all_integers(keys)) {
    return view_of(keys.integers, shape, owner);
  }
  nb::object array = keys_to_objects(keys);
  if (shape.ndim == 1) {
    return array;
  }
  return array.attr("reshape")(shape.extents[0], shape.extents[1]);
}

void bind_keys(nb::module_& module) {
  const auto list = nb::arg().none();
  nb::class_<Filters>(module, "Filters")
      .def_static(
          "of",
          [](const Keys* ids, const Keys* labels, const Keys* other_ids, const Keys* other_labels,
             const Value* where) { return Filters(ids, labels, other_ids, other_labels, where); },
          list, list, list, list, list, nb::keep_alive<0, 1>(), nb::keep_alive<0, 2>(),
          nb::keep_alive<0, 3>(), nb::keep_alive<0, 4>(), nb::keep_alive<0, 5>());
  nb::class_<Keys>(module, "Keys")
      .def_static("absent", &Keys::absent)
      .def_static("integers", &Keys::integers, nb::arg(), nb::arg().none())
      .def_static("strings", &Keys::strings)
      .def_static("plain", &Keys::plain)
      .def("__len__", &Keys::size);
}

}  // namespace truenear::python

// Metadata and `where`, between Python's objects and trees of tn_value.
#pragma once

#include <nanobind/nanobind.h>
#include <truenear/truenear.h>

#include <deque>
#include <vector>

namespace truenear::python {

// A tree that no Python thread can change while the library reads it.
class Value {
 public:
  // `name` is the argument's, for messages.
  Value(nanobind::handle object, const char* name);
  Value(const Value&) = delete;
  Value& operator=(const Value&) = delete;

  [[nodiscard]] const tn_value* get() const { return &root_; }

 private:
  tn_value convert(nanobind::handle object, size_t depth);
  tn_value convert_other(nanobind::handle object, size_t depth);
  tn_value convert_text(nanobind::handle text);
  tn_value convert_list(nanobind::handle items, size_t depth);
  tn_value convert_dict(nanobind::handle members, size_t depth);

  std::deque<std::vector<tn_value>> items_;
  std::vector<nanobind::object> texts_;
  tn_value root_{};
};

inline const tn_value* or_null(const Value* value) {
  return value != nullptr ? value->get() : nullptr;
}

nanobind::object to_python(const tn_value& value);
// The same for a value that the library has handed over, which is freed.
nanobind::object take_value(tn_value* value);

void bind_values(nanobind::module_& module);

}  // namespace truenear::python

// What the library allocates, kept alive by the arrays that are views of it.
#pragma once

#include <nanobind/nanobind.h>
#include <truenear/truenear.h>

#include <memory>

#include "arrays.h"
#include "keys.h"

namespace truenear::python {

// `Lists` is a struct whose lists all have `count` entries. Each function below makes the method
// that reads one of them, so that a list nobody asks for costs nothing.
template <typename Lists, void (*free_lists)(Lists*)>
class Owned {
  using Self = nanobind::pointer_and_handle<Owned>;

 public:
  explicit Owned(Lists* lists) : lists_(lists, free_lists) {}

  const Lists& operator*() const { return *lists_; }
  const Lists* operator->() const { return lists_.get(); }

  template <typename Value>
  static auto values(const Value* Lists::*member) {
    return [member](Self self) { return view_of((**self.p).*member, self.p->shape(), self.h); };
  }

  static auto flags(const uint8_t* Lists::*member) {
    return [member](Self self) { return flags_of((**self.p).*member, self.p->shape(), self.h); };
  }

  static auto keys(tn_keys Lists::*member) {
    return
        [member](Self self) { return keys_to_array((**self.p).*member, self.p->shape(), self.h); };
  }

  // For lists that often have gaps, whose type should not change from one call to the next.
  static auto objects(tn_keys Lists::*member) {
    return [member](const Owned& self) { return keys_to_objects((*self).*member); };
  }

 private:
  [[nodiscard]] Shape shape() const { return Shape::flat(lists_->count); }

  std::unique_ptr<Lists, void (*)(Lists*)> lists_;
};

}  // namespace truenear::python

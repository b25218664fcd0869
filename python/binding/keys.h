// Ids and labels in and out.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <truenear/truenear.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "arrays.h"

namespace truenear::python {

// A list of ids or labels that no Python thread can change while the library reads it.
class Keys {
 public:
  template <typename Value>
  using Column =
      nanobind::ndarray<const Value, nanobind::ndim<1>, nanobind::c_contig, nanobind::device::cpu>;

  static Keys absent(size_t count);
  static Keys integers(const Column<int64_t>& values,
                       const std::optional<Column<uint8_t>>& present);
  // Each item is None or a str that is valid UTF-8 without NUL.
  static Keys strings(const nanobind::tuple& values);

  [[nodiscard]] size_t size() const { return count_; }
  [[nodiscard]] tn_keys view() const;

 private:
  Keys(tn_key_kind kind, size_t count) : kind_(kind), count_(count) {}

  tn_key_kind kind_;
  size_t count_;
  std::vector<int64_t> integers_;
  std::vector<uint8_t> present_;
  std::vector<const char*> strings_;
  nanobind::object string_owner_;
};

// An optional Keys argument, as the pointer that the C ABI takes.
class OptionalKeys {
 public:
  explicit OptionalKeys(const Keys* keys)
      : given_(keys != nullptr), view_(keys != nullptr ? keys->view() : tn_keys{}) {}

  [[nodiscard]] const tn_keys* get() const { return given_ ? &view_ : nullptr; }

 private:
  bool given_;
  tn_keys view_;
};

// An int64 view if every entry is an integer, or else an object array with None for absent ones.
nanobind::object keys_to_array(const tn_keys& keys, const Shape& shape, nanobind::handle owner);

void bind_keys(nanobind::module_& module);

}  // namespace truenear::python

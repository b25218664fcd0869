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
#include "values.h"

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
  // A fast way for the usual labels: None with either valid ints or valid strs, of those exact
  // types. For anything else it gives nothing, and the Python code converts it or names the fault.
  static std::optional<Keys> plain(const nanobind::list& values);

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

// The filters of a search. What they are made of must outlive this.
struct Filters {
  Filters(const Keys* ids, const Keys* labels, const Keys* other_ids, const Keys* other_labels,
          const Value* conditions)
      : only_ids(ids),
        only_labels(labels),
        exclude_ids(other_ids),
        exclude_labels(other_labels),
        where(or_null(conditions)) {}

  OptionalKeys only_ids;
  OptionalKeys only_labels;
  OptionalKeys exclude_ids;
  OptionalKeys exclude_labels;
  const tn_value* where;
};

// The options point into the filters, which may be null.
template <typename Options>
Options options_with(const Filters* filters, tn_progress progress) {
  Options options{.struct_size = sizeof(Options), .progress = progress};
  if (filters == nullptr) return options;
  options.only_ids = filters->only_ids.get();
  options.only_labels = filters->only_labels.get();
  options.exclude_ids = filters->exclude_ids.get();
  options.exclude_labels = filters->exclude_labels.get();
  options.where = filters->where;
  return options;
}

// A 1-D object array, with None for absent entries.
nanobind::object keys_to_objects(const tn_keys& keys);
// An int64 view if every entry is an integer, or else an object array with None for absent ones.
nanobind::object keys_to_array(const tn_keys& keys, const Shape& shape, nanobind::handle owner);

void bind_keys(nanobind::module_& module);

}  // namespace truenear::python

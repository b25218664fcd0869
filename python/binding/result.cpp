#include "result.h"

#include "call.h"
#include "keys.h"
#include "values.h"

namespace nb = nanobind;

namespace truenear::python {
namespace {

using Self = nb::pointer_and_handle<Hits>;

nb::object ids(Self self) { return keys_to_array(self.p->result->ids, self.p->shape, self.h); }

nb::object labels(Self self) {
  return keys_to_array(self.p->result->labels, self.p->shape, self.h);
}

nb::object scores(Self self) { return view_of(self.p->result->scores, self.p->shape, self.h); }

nb::object offsets(Self self) {
  const tn_result& result = *self.p->result;
  // NumPy refuses uint64 for counts and turns it to float64 beside a signed integer.
  return view_of(result.offsets, Shape::flat(result.query_count + 1), self.h).attr("view")("int64");
}

nb::object provisional(Self self) {
  const uint8_t* flags = self.p->result->provisional;
  return flags != nullptr ? flags_of(flags, self.p->shape, self.h) : nb::none();
}

nb::object query_ids(Self self) {
  const tn_keys& keys = self.p->result->query_ids;
  return keys_to_array(keys, Shape::flat(keys.count), self.h);
}

nb::object metadata(const Hits& hits, size_t first, size_t count) {
  tn_value* values = nullptr;
  Call().run([&] { return tn_result_metadata(hits.result.get(), first, count, &values); });
  return take_value(values);
}

}  // namespace

Hits hits_as_table(tn_result* result) {
  return {.result{result, {}}, .shape = Shape::table(result->query_count, result->columns)};
}

Hits hits_as_list(tn_result* result) {
  return {.result{result, {}}, .shape = Shape::flat(result->offsets[result->query_count])};
}

void bind_result(nb::module_& module) {
  nb::class_<Hits>(module, "Hits")
      .def("ids", &ids)
      .def("labels", &labels)
      .def("scores", &scores)
      .def("offsets", &offsets)
      .def("provisional", &provisional)
      .def("query_ids", &query_ids)
      .def("metadata", &metadata)
      .def("has_metadata", [](const Hits& hits) { return hits.result->has_metadata != 0; })
      .def("stats", [](const Hits& hits) { return stats_of(*hits.result); });
}

}  // namespace truenear::python

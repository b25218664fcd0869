// truenear._core: a thin layer over the C ABI. python/truenear/_core.pyi gives its types.
#include <nanobind/nanobind.h>
#include <truenear/truenear.h>

#include <optional>

#include "backends.h"
#include "device_module.h"
#include "errors.h"
#include "files.h"
#include "floats.h"
#include "gallery.h"
#include "keys.h"
#include "log.h"
#include "result.h"
#include "values.h"

namespace {

// A `with` block in which NumPy's conversions round to nearest, whatever the host program has set.
struct DefaultFloats {
  std::optional<truenear::core::DefaultFloatEnvironment> environment;
};

}  // namespace

NB_MODULE(_core, module) {
  namespace binding = truenear::python;

  // A daemon thread that is inside a call at exit holds its objects for good, which is no fault.
  nanobind::set_leak_warnings(false);
  binding::translate_allocation_failures();

  module.attr("VERSION") = tn_version();
  module.attr("MAX_DIM") = TN_MAX_DIM;
  module.attr("MAX_HITS") = TN_MAX_HITS;
  module.attr("MAX_THREADS") = TN_MAX_THREADS;
  module.def("instruction_sets", [] {
    nanobind::list names;
    while (const char* name = tn_instruction_set(names.size())) names.append(name);
    return names;
  });
  nanobind::class_<DefaultFloats>(module, "DefaultFloats")
      .def(nanobind::init())
      .def("__enter__", [](DefaultFloats& self) { self.environment.emplace(); })
      .def("__exit__",
           [](DefaultFloats& self, const nanobind::args&) { self.environment.reset(); });

  binding::bind_log(module);
  binding::bind_backends(module);
  binding::bind_device_module(module);
  binding::bind_values(module);
  binding::bind_keys(module);
  binding::bind_result(module);
  auto gallery = binding::bind_gallery(module);
  binding::bind_writes(gallery);
  binding::bind_search(gallery);
  binding::bind_scores(gallery);
  binding::bind_identity(module, gallery);
  binding::bind_annex(module, gallery);
  binding::bind_survey(module, gallery);
  binding::bind_files(module, gallery);
  binding::bind_transaction(module, gallery);
}

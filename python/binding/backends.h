// The list of back ends, as tuples that truenear._backends names.
#pragma once

#include <nanobind/nanobind.h>

namespace truenear::python {

void bind_backends(nanobind::module_& module);

}  // namespace truenear::python

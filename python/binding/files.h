// Galleries in files, and transactions.
#pragma once

#include <nanobind/nanobind.h>

#include "gallery.h"

namespace truenear::python {

void bind_files(nanobind::module_& module, nanobind::class_<Gallery>& gallery);
void bind_transaction(nanobind::module_& module, nanobind::class_<Gallery>& gallery);

}  // namespace truenear::python

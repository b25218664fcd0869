// The owner of a tn_module. truenear.Module checks the arguments and names the results.
#pragma once

#include <nanobind/nanobind.h>
#include <truenear/truenear.h>

#include <memory>

namespace truenear::python {

struct DeviceModule {
  struct Free {
    void operator()(tn_module* module) const { tn_module_free(module); }
  };

  std::unique_ptr<tn_module, Free> handle;
};

void bind_device_module(nanobind::module_& module);

}  // namespace truenear::python

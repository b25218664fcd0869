#include "backends.h"

#include <truenear/truenear.h>

#include <memory>
#include <span>

#include "call.h"
#include "text.h"

namespace nb = nanobind;

namespace truenear::python {
namespace {

nb::list devices_of(const tn_backend_info& backend) {
  nb::list devices;
  for (const tn_device_info* device : std::span(backend.devices, backend.device_count)) {
    devices.append(nb::make_tuple(optional_text(device->name), optional_text(device->description),
                                  device->memory_bytes, optional_text(device->reason)));
  }
  return devices;
}

nb::list backends() {
  tn_backend_list* list = nullptr;
  Call().run([&] { return tn_backends(&list); });
  const std::unique_ptr<tn_backend_list, void (*)(tn_backend_list*)> owner(list,
                                                                           tn_backend_list_free);
  nb::list entries;
  for (const tn_backend_info* backend : std::span(list->backends, list->count)) {
    entries.append(nb::make_tuple(optional_text(backend->name), backend->available != 0,
                                  optional_text(backend->reason), optional_text(backend->remedy),
                                  devices_of(*backend),
                                  optional_text(backend->path, PyUnicode_DecodeFSDefault)));
  }
  return entries;
}

}  // namespace

void bind_backends(nb::module_& module) { module.def("backends", &backends); }

}  // namespace truenear::python

#ifndef TRUENEAR_CPP_BACKENDS_HPP
#define TRUENEAR_CPP_BACKENDS_HPP

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "call.hpp"
#include "error.hpp"

TRUENEAR_NAMESPACE_BEGIN

struct Device {
  std::string name;                // what to ask for, such as "cuda:1"
  std::string description;         // such as the model
  std::uint64_t memory_bytes = 0;  // its own memory; 0 if it uses the host's
  bool available = false;
  std::string reason;  // why not; empty if available
};

struct Backend {
  std::string name;
  std::string path;        // of the plug-in; empty for a built-in back end
  bool available = false;  // whether at least one device is
  std::string reason;      // why not; empty if available
  std::string remedy;      // what to do about it; empty if available
  std::vector<Device> devices;
};

// The built-in back ends, then the plug-ins by name. It opens and checks every plug-in that can be
// found, and lists a broken one with its reason.
[[nodiscard]] inline std::vector<Backend> backends() {
  std::unique_ptr<tn_backend_list, void (*)(tn_backend_list*)> list(
      nullptr, TRUENEAR_CALL(tn_backend_list_free));
  tn_backend_list* native = nullptr;
  detail::check(TRUENEAR_CALL(tn_backends)(&native));
  list.reset(native);

  const auto text = [](const char* maybe) { return std::string(maybe != nullptr ? maybe : ""); };
  std::vector<Backend> found;
  found.reserve(list->count);
  for (const tn_backend_info* info : std::span(list->backends, list->count)) {
    found.push_back({text(info->name), text(info->path), info->available != 0, text(info->reason),
                     text(info->remedy), std::vector<Device>()});
    for (const tn_device_info* device : std::span(info->devices, info->device_count)) {
      found.back().devices.push_back({text(device->name), text(device->description),
                                      device->memory_bytes, device->reason == nullptr,
                                      text(device->reason)});
    }
  }
  return found;
}

TRUENEAR_NAMESPACE_END

#endif

#pragma once

#include <string>

#include "gpu/driver.hpp"
#include "opencl/api.hpp"

namespace truenear::opencl {

std::unique_ptr<gpu::Device> open_device(PlatformId platform, DeviceId device,
                                         uint64_t memory_bytes);

// `query(size, value, size_needed)` is one of the clGet...Info calls.
template <class Query>
std::string text_of(const char* call, const Query& query) {
  size_t size = 0;
  check(query(0, nullptr, &size), call);
  std::string text(size, '\0');
  check(query(size, text.data(), nullptr), call);
  text.erase(text.find_last_not_of(std::string("\0\n ", 3)) + 1);
  return text;
}

inline std::string device_text(DeviceId device, uint32_t name) {
  return text_of("clGetDeviceInfo", [&](size_t size, void* value, size_t* needed) {
    return api().clGetDeviceInfo(device, name, size, value, needed);
  });
}

}  // namespace truenear::opencl

#include "gpu/residency.hpp"

#include <algorithm>
#include <charconv>

#include "base/failure.hpp"
#include "base/os/process.hpp"

namespace truenear::gpu {
namespace {

uint64_t limit_from_environment() {
  const std::string text = os::environment_variable("TRUENEAR_DEVICE_MEMORY");
  uint64_t limit = UINT64_MAX;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), limit);
  if (!text.empty() && (error != std::errc() || end != text.data() + text.size())) {
    core::fail_input("TRUENEAR_DEVICE_MEMORY is '", text, "'; it must be a whole number of bytes");
  }
  return limit;
}

}  // namespace

Residency::Residency(const OpenDevice& device)
    : device_(device), limit_(limit_from_environment()) {}

Owned<Buffer> Residency::try_allocate(size_t bytes) {
  require_same_process();
  const uint64_t spare = working_bytes(device_.info());
  if (used_ + bytes > limit_ || bytes + spare > device_.device().free_bytes()) return nullptr;
  try {
    return device_.device().allocate(bytes);
  } catch (const core::Failure& failure) {
    if (failure.status() != TN_ERROR_MEMORY) throw;
    return nullptr;
  }
}

Residency::Allocation::Allocation(Residency& residency, size_t bytes)
    : residency_(residency), buffer_(residency.try_allocate(bytes)), bytes_(buffer_ ? bytes : 0) {
  residency.used_ += bytes_;
}

}  // namespace truenear::gpu

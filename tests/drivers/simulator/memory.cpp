#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>

#include "drivers/simulator/machine.hpp"

namespace truenear::simulator {
namespace {

constexpr size_t kAlignment = 256;
constexpr int kPoison = 0xFF;  // NaN as a float, and huge as a count

struct Allocation {
  std::byte* data;
  size_t bytes;
  int device;
};
using Allocations = std::map<Address, Allocation>;

auto& device_memory = *new Allocations;
auto& pinned_memory = *new Allocations;
// Takes addresses outside any address space of the host, and keeps their distances, by which a
// kernel gets from one buffer to another.
constexpr Address kDeviceSpace = Address{0xD0} << 56;

Allocation new_allocation(size_t bytes, int device) {
  require(bytes != 0, "the size may not be zero");
  require_no_harm_to_capture();
  void* data = nullptr;
  if (posix_memalign(&data, kAlignment, bytes) != 0) throw Refusal{kOutOfMemory};
  std::memset(data, kPoison, bytes);
  ++control().live_resources;
  return {static_cast<std::byte*>(data), bytes, device};
}

// Returns what it was. Like a real driver, it first lets the device finish.
Allocation release(Allocations& allocations, Address address) {
  require(allocations.contains(address), "the memory must be allocated");
  const Allocation allocation = allocations.at(address);
  require_owner(allocation.device);
  require_no_harm_to_capture();
  finish_all_streams();
  ++control().frees;
  allocations.erase(address);
  std::free(allocation.data);
  --control().live_resources;
  return allocation;
}

const Allocations::value_type* holder(const Allocations& allocations, Address start, size_t bytes) {
  auto found = allocations.upper_bound(start);
  if (found == allocations.begin()) return nullptr;
  --found;
  const size_t offset = start - found->first;
  const size_t size = found->second.bytes;
  return offset < size && bytes <= size - offset ? &*found : nullptr;
}

}  // namespace

std::byte* device_bytes(Address address, size_t bytes) {
  const auto* found = holder(device_memory, address, bytes);
  require(found != nullptr, "the range must lie in one allocation of device memory");
  require(found->second.device == required_device(), "the memory must be on the current device");
  return found->second.data + (address - found->first);
}

void require_pinned(const void* data, size_t bytes) {
  require(holder(pinned_memory, reinterpret_cast<Address>(data), bytes) != nullptr,
          "the range must lie in one allocation of pinned memory");
}

int measure_memory(const char* symbol, size_t* free, size_t* total) {
  return vendor_call(symbol, CallKind::kDevice, [&] {
    const DeviceState& device = device_at(required_device());
    *total = device.memory_bytes;
    *free = device.memory_bytes - std::min(device.memory_bytes, device.used_bytes);
  });
}

int allocate(const char* symbol, Address* address, size_t bytes) {
  return vendor_call(symbol, CallKind::kDevice, [&] {
    DeviceState& device = device_at(required_device());
    if (device.used_bytes + bytes > device.memory_bytes) throw Refusal{kOutOfMemory};
    const Allocation allocation = new_allocation(bytes, current_device());
    *address = kDeviceSpace + reinterpret_cast<Address>(allocation.data);
    device_memory.emplace(*address, allocation);
    device.used_bytes += bytes;
    device.peak_bytes = std::max(device.peak_bytes, device.used_bytes);
  });
}

int free(const char* symbol, Address address) {
  return vendor_call(symbol, CallKind::kUndo, [&] {
    const Allocation freed = release(device_memory, address);
    device_at(freed.device).used_bytes -= freed.bytes;
  });
}

int allocate_pinned(const char* symbol, void** data, size_t bytes, unsigned flags) {
  return vendor_call(symbol, CallKind::kDevice, [&] {
    require(flags == 0, "only plain pinned memory is simulated");
    const Allocation allocation = new_allocation(bytes, required_device());
    pinned_memory.emplace(reinterpret_cast<Address>(allocation.data), allocation);
    *data = allocation.data;
  });
}

int free_pinned(const char* symbol, void* data) {
  return vendor_call(symbol, CallKind::kUndo,
                     [&] { release(pinned_memory, reinterpret_cast<Address>(data)); });
}

}  // namespace truenear::simulator

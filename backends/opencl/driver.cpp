#include <algorithm>

#include "base/failure.hpp"
#include "opencl/device.hpp"

namespace truenear::opencl {
namespace {

// OpenCL does not tell a device's bandwidth. This is low for a discrete GPU, so that "auto" prefers
// the vendor's own back end for the same card, and a CPU with many cores.
constexpr double kDiscreteGpuBytesPerSecond = 100e9;

struct Found {
  PlatformId platform;
  DeviceId device;
  bool is_cpu;
  gpu::DeviceInfo info;
};

template <class Value>
Value property(DeviceId device, uint32_t name) {
  Value value{};
  check(api().clGetDeviceInfo(device, name, sizeof(value), &value, nullptr), "clGetDeviceInfo");
  return value;
}

Found describe(PlatformId platform, DeviceId device) {
  const auto type = property<uint64_t>(device, kDeviceType);
  const bool is_cpu = (type & kTypeCpu) != 0;
  const bool is_discrete =
      (type & kTypeGpu) != 0 && !is_cpu && property<uint32_t>(device, kDeviceSharesMemory) == 0;
  const std::string name = device_text(device, kDeviceName);
  return {platform,
          device,
          is_cpu,
          {.description = name + (is_cpu ? " (CPU)" : ""),
           .memory_bytes = property<uint64_t>(device, kDeviceMemory),
           .memory_bytes_per_second = is_discrete ? kDiscreteGpuBytesPerSecond : 0}};
}

// `query(room, items, count)` is clGetPlatformIDs or clGetDeviceIDs, for which finding none is an
// error.
template <class Item, class Query>
std::vector<Item> list_of(const char* call, Status none_found, const Query& query) {
  uint32_t count = 0;
  const Status status = query(0, nullptr, &count);
  if (status == none_found) return {};
  check(status, call);
  std::vector<Item> items(count);
  if (count != 0) check(query(count, items.data(), nullptr), call);
  return items;
}

class Driver final : public gpu::Driver {
 public:
  explicit Driver(const tn_host& host) {
    for (PlatformId platform :
         list_of<PlatformId>("clGetPlatformIDs", kPlatformNotFound, api().clGetPlatformIDs)) {
      try {
        add_devices(platform);
      } catch (const core::Failure& failure) {
        // One vendor's broken driver should not hide another's devices.
        host.log(TN_LOG_INFO,
                 core::concat("an OpenCL platform is skipped: ", failure.what()).c_str());
      }
    }
    // The bare name "opencl" takes the first that works.
    std::ranges::stable_sort(found_, {}, [](const Found& found) {
      return std::pair(found.is_cpu, -found.info.memory_bytes_per_second);
    });
  }

  std::vector<gpu::DeviceInfo> devices() override {
    std::vector<gpu::DeviceInfo> infos(found_.size());
    std::ranges::transform(found_, infos.begin(), &Found::info);
    return infos;
  }

  std::unique_ptr<gpu::Device> open(size_t index) override {
    const Found& found = found_.at(index);
    return open_device(found.platform, found.device, found.info.memory_bytes);
  }

 private:
  void add_devices(PlatformId platform) {
    const auto query = [platform](uint32_t room, DeviceId* devices, uint32_t* count) {
      return api().clGetDeviceIDs(platform, kTypeAll, room, devices, count);
    };
    for (DeviceId device : list_of<DeviceId>("clGetDeviceIDs", kDeviceNotFound, query)) {
      found_.push_back(describe(platform, device));
    }
  }

  std::vector<Found> found_;
};

std::unique_ptr<gpu::Driver> open_driver(const tn_host& host) {
  return std::make_unique<Driver>(host);
}

}  // namespace
}  // namespace truenear::opencl

const truenear::gpu::Vendor truenear::gpu::kVendor{
    .name = "opencl",
    .kind = module::Kind::kOpenCl,
    .remedy =
        "install the OpenCL loader (ocl-icd-libopencl1 on Debian) and your device's OpenCL driver",
    .open_driver = opencl::open_driver};

#pragma once

#include <list>
#include <mutex>
#include <optional>
#include <string_view>

#include "gpu/kernel_set.hpp"

namespace truenear::gpu {

// One device for the life of the process, with the modules that were put on it.
class OpenDevice {
 public:
  OpenDevice(const tn_host& host, Driver& driver, size_t index, DeviceInfo info);

  [[nodiscard]] const tn_host& host() const { return host_; }
  [[nodiscard]] const DeviceInfo& info() const { return info_; }
  [[nodiscard]] Device& device() const { return *device_; }
  void log(tn_log_level level, const std::string& message) const;

  // The kernels of a module file, or the plug-in's own for no bytes; loaded and checked once.
  const KernelSet& kernels(std::string_view module_bytes);
  // Whether the vendor's BLAS is there and passes its check, which the first call runs.
  bool has_blas();

 private:
  struct Loaded {
    std::string module_bytes;
    KernelSet kernels;
  };

  [[nodiscard]] KernelSet load(const module::Image& image);
  [[nodiscard]] KernelSet load_own_module();

  const tn_host& host_;
  size_t index_;
  DeviceInfo info_;
  std::unique_ptr<Device> device_;
  std::mutex mutex_;
  std::list<Loaded> loaded_;
  std::optional<bool> has_blas_;
};

// The plug-in's driver. Never destroyed, since drivers shut down in an order of their own at exit.
class Runtime {
 public:
  static Runtime& instance(const tn_host& host);

  [[nodiscard]] const std::vector<DeviceInfo>& devices() const { return devices_; }
  OpenDevice& open(size_t index);

 private:
  explicit Runtime(const tn_host& host);

  const tn_host& host_;
  std::unique_ptr<Driver> driver_;
  std::vector<DeviceInfo> devices_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<OpenDevice>> opened_;
};

}  // namespace truenear::gpu

#include "gpu/driver.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/failure.hpp"
#include "cuda/family/context.hpp"
#include "rocm/api.hpp"
#include "rocm/libraries.hpp"

namespace truenear::rocm {
namespace {

class Runtime final : public cuda_family::Runtime {
 public:
  explicit Runtime(const tn_host& host) : cuda_family::Runtime(host, open_hip(), kDriverCalls) {
    device_calls.bind(library());
    if (library().find<void*>(layout.read.symbol) == nullptr) layout = kRocm5Properties;
    bind_calls(library(), layout.read);
    call(calls().initialise, 0U);
  }

  [[nodiscard]] const char* take_error(Status status) const noexcept override {
    // HIP also keeps the error for the thread, where PyTorch would take it for its own.
    device_calls.take_last_error.function();
    return device_calls.error_name.function(status);
  }

  DeviceCalls device_calls;
  PropertyLayout layout = kRocm6Properties;
};

class Device final : public cuda_family::Context {
 public:
  Device(const std::shared_ptr<const Runtime>& hip, int device, gpu::DeviceInfo about,
         std::string full_target)
      : Context(hip, std::move(about)),
        hip_(*hip),
        device_(device),
        full_target_(std::move(full_target)) {}

 private:
  [[nodiscard]] int enter() const override {
    int previous = 0;
    hip_.call(hip_.device_calls.current_device, &previous);
    if (previous != device_) hip_.call(hip_.device_calls.select_device, device_);
    return previous;
  }

  void leave(int previous) const noexcept override {
    if (previous != device_) hip_.attempt(hip_.device_calls.select_device, previous);
  }

  // ROCm 5 ends the process when a bundle has no code for the device.
  [[nodiscard]] bool may_fit(const module::Image& image) const override {
    return std::ranges::count(image.targets, info().target, without_features) != 0;
  }

  [[nodiscard]] cuda_family::Blas open_blas() const override {
    return open_rocblas(hip_.library(), full_target_);
  }

  const Runtime& hip_;
  int device_;
  std::string full_target_;  // with its features
};

class Properties {
 public:
  Properties(const Runtime& hip, int device) { hip.call(hip.layout.read, bytes_.data(), device); }

  template <class Number>
  [[nodiscard]] Number number_at(size_t offset) const {
    Number number{};
    std::memcpy(&number, &bytes_[offset], sizeof(number));
    return number;
  }

  [[nodiscard]] std::string text_at(size_t offset) const {
    return {&bytes_[offset], strnlen(&bytes_[offset], kPropertyTextBytes)};
  }

 private:
  alignas(std::max_align_t) std::array<char, kRoomForProperties> bytes_{};
};

class Driver final : public gpu::Driver {
 public:
  explicit Driver(const tn_host& host) : hip_(std::make_shared<const Runtime>(host)) {}

  [[nodiscard]] std::vector<gpu::DeviceInfo> devices() override {
    int count = 0;
    hip_->call(hip_->calls().count_devices, &count);
    std::vector<gpu::DeviceInfo> found(static_cast<size_t>(count));
    for (size_t index = 0; index < found.size(); ++index) found[index] = describe(index);
    return found;
  }

  [[nodiscard]] std::unique_ptr<gpu::Device> open(size_t index) override {
    const int device = static_cast<int>(index);
    return std::make_unique<Device>(hip_, device, describe(index),
                                    Properties(*hip_, device).text_at(hip_->layout.processor));
  }

 private:
  [[nodiscard]] gpu::DeviceInfo describe(size_t index) const {
    const Properties properties(*hip_, static_cast<int>(index));
    const PropertyLayout& layout = hip_->layout;
    gpu::DeviceInfo info;
    info.target = without_features(properties.text_at(layout.processor));
    info.description = core::concat(properties.text_at(layout.name), " (", info.target, ")");
    info.memory_bytes = properties.number_at<size_t>(layout.memory_bytes);
    if (properties.number_at<int>(layout.is_integrated) == 0) {
      info.memory_bytes_per_second =
          cuda_family::memory_bytes_per_second(properties.number_at<int>(layout.memory_kilohertz),
                                               properties.number_at<int>(layout.memory_bus_bits));
    }
    return info;
  }

  std::shared_ptr<const Runtime> hip_;
};

std::unique_ptr<gpu::Driver> open_driver(const tn_host& host) {
  return std::make_unique<Driver>(host);
}

}  // namespace
}  // namespace truenear::rocm

const truenear::gpu::Vendor truenear::gpu::kVendor{
    "rocm", module::Kind::kHip,
    "it needs an AMD GPU, access to /dev/kfd and the HIP runtime of ROCm 5, 6 or 7; set "
    "TRUENEAR_HIP_LIBRARY if libamdhip64 is in an unusual place",
    rocm::open_driver};

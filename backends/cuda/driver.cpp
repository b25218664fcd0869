#include "gpu/driver.hpp"

#include <array>

#include "base/failure.hpp"
#include "base/os/system.hpp"
#include "cuda/api.hpp"
#include "cuda/family/context.hpp"

namespace truenear::cuda {
namespace {

class Runtime final : public cuda_family::Runtime {
 public:
  explicit Runtime(const tn_host& host)
      : cuda_family::Runtime(
            host,
            core::SharedLibrary::first_of("TRUENEAR_CUDA_LIBRARY",
                                          {os::kIsWindows ? "nvcuda.dll" : "libcuda.so.1"}),
            kDriverCalls) {
    device_calls.bind(library());
    call(calls().initialise, 0U);
    call(device_calls.driver_version, &version);
  }

  [[nodiscard]] const char* take_error(Status status) const noexcept override {
    const char* name = nullptr;
    device_calls.error_name.function(status, &name);
    return name != nullptr ? name : "an unknown error";
  }

  DeviceCalls device_calls;
  int version = 0;  // of the newest CUDA that the driver serves: 1000 x major + 10 x minor
};

// The primary context is the one that CUDA's runtime API, and so PyTorch, uses. A second context
// would cost hundreds of megabytes and take turns with it on the device.
class PrimaryContext final : public cuda_family::Context {
 public:
  PrimaryContext(const std::shared_ptr<const Runtime>& cuda, int device, gpu::DeviceInfo about)
      : Context(cuda, std::move(about)), cuda_(*cuda), device_(device) {
    cuda_.call(cuda_.device_calls.retain_primary, &context_, device);
  }
  ~PrimaryContext() override { cuda_.attempt(cuda_.device_calls.release_primary, device_); }

 private:
  [[nodiscard]] int enter() const override {
    cuda_.call(cuda_.device_calls.push_context, context_);
    return 0;
  }

  void leave(int /*previous*/) const noexcept override {
    Handle popped = nullptr;
    cuda_.attempt(cuda_.device_calls.pop_context, &popped);
  }

  // The driver knows best what it can run or compile, and refuses the rest cleanly.
  [[nodiscard]] bool may_fit(const module::Image& /*image*/) const override { return true; }

  [[nodiscard]] cuda_family::Blas open_blas() const override {
    std::vector<std::string> names;
    for (const int major : {13, 12, 11}) {
      // A cuBLAS opens, and then fails, if it is newer than the driver or has dropped the GPU.
      if (major > cuda_.version / 1000 || (major >= 13 && info().architecture < 75)) continue;
      names.push_back(os::kIsWindows ? core::concat("cublas64_", major, ".dll")
                                     : core::concat("libcublas.so.", major));
      if (!os::kIsWindows) names.push_back("/usr/local/cuda/lib64/" + names.back());
    }
    cuda_family::Blas cublas = kCublas;
    cublas.bind(core::SharedLibrary::first_of("TRUENEAR_CUBLAS_LIBRARY", names));
    return cublas;
  }

  const Runtime& cuda_;
  int device_;
  Handle context_ = nullptr;
};

class Driver final : public gpu::Driver {
 public:
  explicit Driver(const tn_host& host) : cuda_(std::make_shared<const Runtime>(host)) {}

  [[nodiscard]] std::vector<gpu::DeviceInfo> devices() override {
    int count = 0;
    cuda_->call(cuda_->calls().count_devices, &count);
    std::vector<gpu::DeviceInfo> found(static_cast<size_t>(count));
    for (size_t index = 0; index < found.size(); ++index) found[index] = describe(device_at(index));
    return found;
  }

  [[nodiscard]] std::unique_ptr<gpu::Device> open(size_t index) override {
    const int device = device_at(index);
    return std::make_unique<PrimaryContext>(cuda_, device, describe(device));
  }

 private:
  [[nodiscard]] int device_at(size_t index) const {
    int device = 0;
    cuda_->call(cuda_->device_calls.device_at, &device, static_cast<int>(index));
    return device;
  }

  [[nodiscard]] gpu::DeviceInfo describe(int device) const {
    const DeviceCalls& calls = cuda_->device_calls;
    const auto attribute = [&](int which) {
      int value = 0;
      cuda_->call(calls.attribute, &value, which, device);
      return value;
    };
    std::array<char, 256> name{};
    cuda_->call(calls.name, name.data(), static_cast<int>(name.size() - 1), device);
    size_t memory_bytes = 0;
    cuda_->call(calls.total_memory, &memory_bytes, device);

    gpu::DeviceInfo info;
    info.architecture =
        static_cast<uint32_t>(10 * attribute(kCapabilityMajor) + attribute(kCapabilityMinor));
    info.target = core::concat("sm_", info.architecture);
    info.description = core::concat(name.data(), " (", info.target, ")");
    info.memory_bytes = memory_bytes;
    info.driver_version = cuda_->version;
    if (attribute(kIsIntegrated) == 0) {
      info.memory_bytes_per_second = cuda_family::memory_bytes_per_second(
          attribute(kMemoryKilohertz), attribute(kMemoryBusBits));
    }
    return info;
  }

  std::shared_ptr<const Runtime> cuda_;
};

std::unique_ptr<gpu::Driver> open_driver(const tn_host& host) {
  return std::make_unique<Driver>(host);
}

}  // namespace
}  // namespace truenear::cuda

const truenear::gpu::Vendor truenear::gpu::kVendor{
    "cuda", module::Kind::kCuda,
    "it needs an NVIDIA GPU and its driver, but no toolkit; set TRUENEAR_CUDA_LIBRARY if "
    "the driver's library is in an unusual place",
    cuda::open_driver};

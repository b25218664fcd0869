#include "gpu/runtime.hpp"

#include <utility>

#include "base/failure.hpp"
#include "base/os/paths.hpp"
#include "base/shared_library.hpp"
#include "base/whole_file.hpp"
#include "gpu/fork_guard.hpp"
#include "gpu/kernel_check.hpp"
#include "module/generate.hpp"
#include "module/toolkit.hpp"

namespace truenear::gpu {
namespace {

// The driver's own error does not say that it is too old, nor which would do.
KernelSet load_code(OpenDevice& device, const module::Image& image) {
  try {
    return {device, image};
  } catch (const core::Failure& failure) {
    const std::string need = module::driver_needed(module::toolkit_in(image.code), image.format,
                                                   device.info().driver_version);
    if (need.empty()) throw;
    core::fail(failure.status(), failure.what(), "; ", need);
  }
}

}  // namespace

OpenDevice::OpenDevice(const tn_host& host, Driver& driver, size_t index, DeviceInfo info)
    : host_(host), index_(index), info_(std::move(info)), device_(driver.open(index)) {}

void OpenDevice::log(tn_log_level level, const std::string& message) const {
  host_.log(level, core::concat(kVendor.name, ":", index_, ": ", message).c_str());
}

KernelSet OpenDevice::load(const module::Image& image) {
  if (image.kind != kVendor.kind) {
    core::fail_input("the module is for ", module::kind_name(image.kind), ", and the back end '",
                     kVendor.name, "' runs ", module::kind_name(kVendor.kind));
  }
  const bool needs_compiler =
      image.format == module::Format::kSource && image.kind != module::Kind::kOpenCl;
  const auto compiled = [&] {
    return module::compile_cached(image, {info_.target, info_.driver_version}, host_,
                                  [&](const module::Image& code) { (void)device_->load(code); });
  };
  KernelSet kernels = load_code(*this, needs_compiler ? compiled() : image);
  for (const std::string& rejection : kernels.rejections()) log(TN_LOG_WARN, rejection);
  return kernels;
}

// The build leaves a module beside the plug-in. The sources are the way out if it is missing, or
// has no code for a device that is newer or older than the build knew.
KernelSet OpenDevice::load_own_module() {
  const std::string path = core::concat(core::own_folder(), "/libtruenear-", kVendor.name, ".tnm");
  std::string first_failure;
  if (os::exists(path)) {
    bool was_source = false;
    try {
      const module::Image image = module::parse(core::read_whole_file(path));
      was_source = image.format == module::Format::kSource;
      return load(image);
    } catch (const core::Failure& failure) {
      if (was_source || failure.status() == TN_ERROR_MEMORY) throw;
      first_failure = core::concat("the plug-in's module does not serve it (", failure.what(), ")");
      log(TN_LOG_INFO, first_failure + "; compiling the kernels from source");
    }
  }
  try {
    return load(module::source_image(kVendor.kind, 0));
  } catch (const core::Failure& failure) {
    if (first_failure.empty()) throw;
    core::fail(failure.status(), "no kernel fits ", info_.description, ": ", first_failure,
               ", and neither do the sources (", failure.what(), ")");
  }
}

const KernelSet& OpenDevice::kernels(std::string_view module_bytes) {
  const std::lock_guard guard(mutex_);
  for (const Loaded& loaded : loaded_) {
    if (loaded.module_bytes == module_bytes) return loaded.kernels;
  }
  loaded_.push_back({std::string(module_bytes),
                     module_bytes.empty() ? load_own_module() : load(module::parse(module_bytes))});
  return loaded_.back().kernels;
}

bool OpenDevice::has_blas() {
  const std::lock_guard guard(mutex_);
  if (!has_blas_) {
    const BlasState state = check_blas(*device_);
    has_blas_ = state == BlasState::kWorks;
    if (state == BlasState::kMissing) {
      log(TN_LOG_INFO, "no vendor BLAS was found, so scores() uses the plain kernel");
    } else if (state == BlasState::kWrong) {
      log(TN_LOG_WARN,
          "the vendor's BLAS failed its self-check, so scores() uses the plain kernel");
    }
  }
  return *has_blas_;
}

Runtime& Runtime::instance(const tn_host& host) {
  require_same_process();
  static auto* const runtime = new Runtime(host);
  return *runtime;
}

Runtime::Runtime(const tn_host& host) : host_(host) {
  note_driver_opened();
  driver_ = kVendor.open_driver(host);
  devices_ = driver_->devices();
  opened_.resize(devices_.size());
}

OpenDevice& Runtime::open(size_t index) {
  const std::lock_guard guard(mutex_);
  std::unique_ptr<OpenDevice>& device = opened_.at(index);
  if (!device) device = std::make_unique<OpenDevice>(host_, *driver_, index, devices_[index]);
  return *device;
}

}  // namespace truenear::gpu

#include "base/os/paths.hpp"
#include "base/os/process.hpp"
#include "gpu/scanner.hpp"

namespace {

// Loading a vendor's library costs time, memory and threads; an OpenCL one may bring all of LLVM.
int32_t may_have_device() try {
  namespace os = truenear::os;
  if (os::kSystem != os::System::kLinux) return 1;
  for (const char* variable :
       {"TRUENEAR_CUDA_LIBRARY", "TRUENEAR_HIP_LIBRARY", "TRUENEAR_OPENCL_LIBRARY"}) {
    if (!os::environment_variable(variable).empty()) return 1;
  }
  // NVIDIA's device files may be made only at first use, by nvidia-modprobe. /dev/dxg is WSL's.
  for (const char* sign : {"/dev/dri", "/dev/kfd", "/dev/dxg", "/dev/nvidiactl",
                           "/proc/driver/nvidia", "/usr/bin/nvidia-modprobe"}) {
    if (os::exists(sign)) return 1;
  }
  return 0;
} catch (const std::exception&) {
  return 1;  // out of memory, which opening the driver will report
}

}  // namespace

const tn_backend* tn_plugin_entry(uint32_t /*core_abi*/) {
  using namespace truenear::gpu;
  static const tn_backend table = [] {
    tn_backend made = truenear::plugin::Table<Session, Segment, Scanner>::make(
        kVendor.name, 0, truenear::core::kNumericDtypes);
    made.may_have_device = may_have_device;
    return made;
  }();
  return &table;
}

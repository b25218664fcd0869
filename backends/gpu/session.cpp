#include "gpu/session.hpp"

namespace truenear::gpu {
namespace {

// A few trips to the device and back, against a fraction of its memory's peak rate.
constexpr double kSearchOverheadSeconds = 100e-6;
constexpr double kShareOfPeakRate = 0.7;

}  // namespace

Session::Session(const tn_session_config& config)
    : Session(Runtime::instance(*config.host).open(config.device), config) {}

Session::Session(OpenDevice& opened, const tn_session_config& config)
    : Session(opened, opened.kernels({static_cast<const char*>(config.module), config.module_size}),
              config, true) {}

Session::Session(OpenDevice& opened, const KernelSet& loaded, const tn_session_config& config,
                 bool warns)
    : device(opened),
      kernels(loaded),
      coding(config),
      must_fit(config.must_fit != 0),
      residency(opened),
      lanes(opened.device()),
      warns_(warns) {
  if (kernels.dim() != 0 && kernels.dim() != config.dim) {
    core::fail_input("the module is for dimension ", kernels.dim(),
                     ", but the gallery has dimension ", config.dim);
  }
}

void Session::probe(const plugin::Probe& probe) {
  probe.set_remedy(kVendor.remedy);
  for (const DeviceInfo& info : Runtime::instance(probe.host()).devices()) {
    probe.add_device({.description = info.description.c_str(),
                      .memory_bytes = info.memory_bytes,
                      .values_per_second = kShareOfPeakRate * info.memory_bytes_per_second,
                      .overhead_seconds = kSearchOverheadSeconds});
  }
}

// Layouts get no cost, so they are built only on request: no number of searches on a device repays
// the host's time.
void Session::work_shape(tn_work_shape& shape) const {
  // While one group of queries is scanned, others are coded and rescored.
  constexpr size_t kMostCallers = 3;
  constexpr size_t kLaneBytes = size_t{256} << 20;
  shape.callers = std::clamp<size_t>(working_bytes(device.info()) / kLaneBytes, 1, kMostCallers);
  shape.queries = 1024;
  // A search is cancelled only between calls, and each call ends in a wait.
  shape.multiplications = uint64_t{1} << (device.info().memory_bytes_per_second > 0 ? 40U : 37U);
}

void Session::note_no_room(const char* what) {
  const std::string cause = core::concat("the device has no room for all of a gallery's ", what);
  if (must_fit) core::fail(TN_ERROR_MEMORY, cause);
  if (warns_ && warned_about_.exchange(what) != what)
    device.log(TN_LOG_WARN,
               cause + "; the rest is streamed through it in each call, which is slower");
}

}  // namespace truenear::gpu

#include "gpu/session.hpp"

namespace truenear::gpu {
namespace {

// A few trips to the device and back, against a fraction of its memory's peak rate.
constexpr double kSearchOverheadSeconds = 100e-6;
constexpr double kShareOfPeakRate = 0.7;

// Fewer rows than this say less about the centre than those before them did.
constexpr size_t kLeastRowsForFrame = 64;
// A centre that is off by this share of the rows' spread lengthens them by 3%.
constexpr double kToleratedDrift = 0.25;

}  // namespace

Session::Session(const tn_session_config& config)
    : device(Runtime::instance(*config.host).open(config.device)),
      kernels(device.kernels({static_cast<const char*>(config.module), config.module_size})),
      coder{config.host, config.dim, config.metric, core::choose_isa()},
      residency(device, config.must_fit != 0),
      lanes(device.device()) {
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

// With many queries the host's rescoring takes as long as the scan, so it gets many threads.
void Session::work_shape(tn_work_shape& shape) const {
  // A lane that streams holds two slabs, which may be half again as large, and its results.
  shape.callers = std::clamp<size_t>(working_bytes(device.info()) / (4 * kSlabBytes), 1, 16);
  shape.queries = 1024;
  shape.multiplications = uint64_t{1} << (device.info().memory_bytes_per_second > 0 ? 40U : 30U);
}

SharedFrame Session::learn_frame(const float* rows, size_t row_count) {
  if (frame_ && row_count < kLeastRowsForFrame) return frame_;
  auto fresh = std::make_shared<const codes::Frame>(rows, row_count, coder.dim, coder.metric);
  if (!frame_ || fresh->distance_to(*frame_) > kToleratedDrift * fresh->spread) frame_ = fresh;
  return frame_;
}

}  // namespace truenear::gpu

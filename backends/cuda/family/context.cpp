#include "cuda/family/context.hpp"

#include <algorithm>

#include "base/failure.hpp"
#include "cuda/family/resources.hpp"
#include "cuda/family/stream.hpp"

namespace truenear::cuda_family {
namespace {

std::string describe_misfit(const module::Image& image, const gpu::DeviceInfo& device) {
  std::string targets;
  for (const std::string& target : image.targets) targets += (targets.empty() ? "" : ", ") + target;
  return core::concat("the module's code, made for ", targets.empty() ? "no target" : targets,
                      ", does not fit ", device.description);
}

}  // namespace

// CUDA refuses a size of zero.
std::unique_ptr<gpu::Buffer> Context::allocate(size_t bytes) {
  return std::make_unique<Buffer>(*this, std::max<size_t>(bytes, 1));
}

std::unique_ptr<gpu::Pinned> Context::allocate_pinned(size_t bytes) {
  return std::make_unique<Pinned>(*this, std::max<size_t>(bytes, 1));
}

std::unique_ptr<gpu::Stream> Context::new_stream() { return std::make_unique<Stream>(*this); }

std::unique_ptr<gpu::Program> Context::load(const module::Image& image) {
  if (!may_fit(image)) core::fail(TN_ERROR_BACKEND, describe_misfit(image, info_));
  return std::make_unique<Program>(*this, image.code, describe_misfit(image, info_));
}

uint64_t Context::free_bytes() {
  size_t free = 0;
  size_t total = 0;
  call(calls().measure_memory, &free, &total);
  return free;
}

const Blas* Context::blas() {
  const std::lock_guard lock(blas_mutex_);
  if (!blas_sought_) {
    try {
      blas_ = open_blas();
    } catch (const core::Failure& failure) {
      runtime_->log(TN_LOG_INFO, core::concat("scores on ", info_.description,
                                              " use truenear's own kernel: ", failure.what()));
    }
    blas_sought_ = true;
  }
  return blas_ ? &*blas_ : nullptr;
}

// While any thread captures a graph, allocating or waiting fails and ruins the capture, unless the
// calling thread is in the relaxed mode. Our streams are never part of a capture.
Context::ThreadState Context::take_thread() const {
  ThreadState previous{enter(), kRelaxedCapture};
  if (const auto exchange = calls().exchange_capture_mode.function)
    exchange(&previous.capture_mode);
  return previous;
}

void Context::restore(ThreadState previous) const noexcept {
  if (const auto exchange = calls().exchange_capture_mode.function)
    exchange(&previous.capture_mode);
  leave(previous.device);
}

std::optional<Context::ThreadState> Context::try_to_enter() const noexcept {
  try {
    return take_thread();
  } catch (const std::exception& error) {
    runtime_->log_failure("selecting the device", error.what());
    return std::nullopt;
  }
}

}  // namespace truenear::cuda_family

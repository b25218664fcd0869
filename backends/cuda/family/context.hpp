#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "base/scope_exit.hpp"
#include "cuda/family/runtime.hpp"
#include "gpu/driver.hpp"

namespace truenear::cuda_family {

// One device. A vendor supplies how to make it current, how to load code and where its BLAS is.
class Context : public gpu::Device {
 public:
  [[nodiscard]] std::unique_ptr<gpu::Buffer> allocate(size_t bytes) final;
  [[nodiscard]] std::unique_ptr<gpu::Pinned> allocate_pinned(size_t bytes) final;
  [[nodiscard]] std::unique_ptr<gpu::Stream> new_stream() final;
  [[nodiscard]] std::unique_ptr<gpu::Program> load(const module::Image& image) final;
  [[nodiscard]] uint64_t free_bytes() final;

  [[nodiscard]] const Runtime& runtime() const { return *runtime_; }
  [[nodiscard]] const DriverCalls& calls() const { return runtime_->calls(); }

  // Opened at the first call, since it is large and search does not need it. Null if unusable.
  [[nodiscard]] const Blas* blas();

  // The device is current on this thread for as long as the result lives.
  [[nodiscard]] auto make_current() const {
    return core::ScopeExit([this, previous = take_thread()] { restore(previous); });
  }

  template <class Signature, class... Arguments>
  void call(const Call<Signature>& which, Arguments... arguments) const {
    const auto current = make_current();
    runtime_->call(which, arguments...);
  }

  // Runs the action even if the device cannot be made current: it may still work, and the
  // alternative is a certain leak.
  template <class Action>
  void clean_up(const Action& action) const noexcept {
    const std::optional<ThreadState> previous = try_to_enter();
    action();
    if (previous) restore(*previous);
  }

  template <class Signature, class Object>
  void release(const Call<Signature>& which, Object object) const noexcept {
    clean_up([&] { runtime_->attempt(which, object); });
  }

 protected:
  Context(std::shared_ptr<const Runtime> runtime, gpu::DeviceInfo info)
      : runtime_(std::move(runtime)), info_(std::move(info)) {}

  [[nodiscard]] const gpu::DeviceInfo& info() const { return info_; }

 private:
  // Returns what leave() needs to put the thread back as it was.
  [[nodiscard]] virtual int enter() const = 0;
  virtual void leave(int previous) const noexcept = 0;
  // False for code that the vendor's loader must not even be shown.
  [[nodiscard]] virtual bool may_fit(const module::Image& image) const = 0;
  // Throws a core::Failure with the reason if there is none that serves this device.
  [[nodiscard]] virtual Blas open_blas() const = 0;

  struct ThreadState {
    int device;
    int capture_mode;
  };
  [[nodiscard]] ThreadState take_thread() const;
  void restore(ThreadState previous) const noexcept;
  [[nodiscard]] std::optional<ThreadState> try_to_enter() const noexcept;

  std::shared_ptr<const Runtime> runtime_;
  gpu::DeviceInfo info_;
  std::mutex blas_mutex_;
  bool blas_sought_ = false;
  std::optional<Blas> blas_;
};

// Memory moves data on both edges of its clock.
inline double memory_bytes_per_second(int clock_kilohertz, int bus_bits) {
  return 2e3 * clock_kilohertz * bus_bits / 8;
}

}  // namespace truenear::cuda_family

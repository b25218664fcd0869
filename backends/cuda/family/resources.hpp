// Owners of a device's memory and code.
#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <string>
#include <utility>

#include "base/failure.hpp"
#include "cuda/family/context.hpp"

namespace truenear::cuda_family {

// The errors by which a loader says that code is not for this GPU or this driver: an invalid image,
// no binary for the GPU, invalid PTX, and PTX of too new a version.
inline constexpr std::array<Status, 4> kMisfits{200, 209, 218, 222};

class Buffer final : public gpu::Buffer {
 public:
  Buffer(const Context& context, size_t bytes) : context_(context) {
    context.call(context.calls().allocate, &address_, bytes);
  }
  ~Buffer() override { context_.release(context_.calls().free, address_); }

  [[nodiscard]] std::optional<uint64_t> address() const override { return address_; }
  static Address address_of(const gpu::Buffer& buffer) {
    return static_cast<const Buffer&>(buffer).address_;
  }

 private:
  const Context& context_;
  Address address_ = 0;
};

class Pinned final : public gpu::Pinned {
 public:
  Pinned(const Context& context, size_t bytes) : context_(context) {
    context.call(context.calls().allocate_pinned, &data_, bytes, 0U);
  }
  ~Pinned() override { context_.release(context_.calls().free_pinned, data_); }

  [[nodiscard]] std::byte* data() const override { return static_cast<std::byte*>(data_); }

 private:
  const Context& context_;
  void* data_ = nullptr;
};

// Its module owns the handle.
class Kernel final : public gpu::Kernel {
 public:
  explicit Kernel(Handle handle) : handle_(handle) {}

  static Handle handle_of(const gpu::Kernel& kernel) {
    return static_cast<const Kernel&>(kernel).handle_;
  }

 private:
  Handle handle_;
};

class Program final : public gpu::Program {
 public:
  Program(const Context& context, std::string code, const std::string& misfit_message)
      : context_(context), code_(std::move(code)) {
    const auto current = context.make_current();
    const auto& load = context.calls().load_module;
    const Status status = load.function(&module_, code_.c_str());
    if (std::ranges::count(kMisfits, status) != 0) {
      core::fail(TN_ERROR_BACKEND, misfit_message, ": ", load.symbol, " failed with ",
                 context.runtime().take_error(status));
    }
    if (status != kSuccess) context.runtime().fail_call(load.symbol, status);
  }
  ~Program() override { context_.release(context_.calls().unload_module, module_); }

  [[nodiscard]] std::unique_ptr<gpu::Kernel> kernel(const std::string& name) const override {
    Handle handle = nullptr;
    context_.call(context_.calls().find_kernel, &handle, module_, name.c_str());
    return std::make_unique<Kernel>(handle);
  }

 private:
  const Context& context_;
  std::string code_;  // kept, since HIP does not promise to copy it
  Handle module_ = nullptr;
};

}  // namespace truenear::cuda_family

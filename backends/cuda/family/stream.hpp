#pragma once

#include <memory>

#include "cuda/family/blas_handle.hpp"
#include "cuda/family/context.hpp"

namespace truenear::cuda_family {

class Stream final : public gpu::Stream {
 public:
  explicit Stream(Context& context);
  ~Stream() override;

  void upload(gpu::Buffer& destination, size_t offset, const void* source, size_t bytes) override;
  void download(void* destination, const gpu::Buffer& source, size_t offset, size_t bytes) override;
  void launch(const gpu::Kernel& kernel, size_t groups, size_t threads_in_group,
              std::span<const gpu::Argument> arguments) override;
  bool multiply(const gpu::Gemm& gemm) override;
  void wait() override;

 private:
  Context& context_;
  Handle stream_ = nullptr;
  std::unique_ptr<BlasHandle> blas_;  // made by the first multiply
};

}  // namespace truenear::cuda_family

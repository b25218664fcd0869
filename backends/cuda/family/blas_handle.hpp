#pragma once

#include "cuda/family/runtime.hpp"
#include "gpu/driver.hpp"

namespace truenear::cuda_family {

// The BLAS library's state for one stream. The stream's device must be current whenever it is made,
// used or destroyed.
class BlasHandle {
 public:
  BlasHandle(const Runtime& runtime, const Blas& blas, Handle stream);
  BlasHandle(const BlasHandle&) = delete;
  BlasHandle& operator=(const BlasHandle&) = delete;
  ~BlasHandle() { destroy(); }

  void multiply(const gpu::Gemm& gemm) const;

 private:
  template <class Signature, class... Arguments>
  void call(const Call<Signature>& which, Arguments... arguments) const;
  void destroy() const noexcept;

  const Runtime& runtime_;
  const Blas& blas_;
  Handle handle_ = nullptr;
};

}  // namespace truenear::cuda_family

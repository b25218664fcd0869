#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "plugin/product.hpp"

namespace truenear::blas {

// MKL reads 64-bit integers if MKL_INTERFACE_LAYER, or the host program, has said ILP64, and other
// libraries read 32. Every argument has a register or a stack slot as wide as a pointer, so a small
// number of that width serves both. Only Apple packs the stack, and Accelerate reads 32 bits.
#if defined(__APPLE__)
using Integer = int;
#else
using Integer = intptr_t;
#endif

using Sgemm = void(int layout, int transpose_a, int transpose_b, Integer m, Integer n, Integer k,
                   float alpha, const float* a, Integer lda, const float* b, Integer ldb,
                   float beta, float* c, Integer ldc);
using Sgemv = void(int layout, int transpose, Integer m, Integer n, float alpha, const float* a,
                   Integer lda, const float* x, Integer incx, float beta, float* y, Integer incy);

// The machine's CBLAS, opened at run time.
class Cblas {
 public:
  // Opens it on the first call that succeeds.
  static const Cblas& instance();

  [[nodiscard]] const std::string& description() const { return description_; }
  void multiply(const plugin::Product& product) const;

 private:
  Cblas();

  std::string description_;
  Sgemm* sgemm_;
  Sgemv* sgemv_;
};

}  // namespace truenear::blas

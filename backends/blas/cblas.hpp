#pragma once

#include <cstddef>
#include <string>

#include "plugin/product.hpp"

namespace truenear::blas {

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
  void (*sgemm_)(int layout, int transpose_a, int transpose_b, int m, int n, int k, float alpha,
                 const float* a, int lda, const float* b, int ldb, float beta, float* c, int ldc);
  void (*sgemv_)(int layout, int transpose, int m, int n, float alpha, const float* a, int lda,
                 const float* x, int incx, float beta, float* y, int incy);
};

}  // namespace truenear::blas

// A CBLAS that reads 64-bit integers, as MKL does under MKL_INTERFACE_LAYER=ILP64.
#include "blas/cblas.hpp"

#include <cstdint>
#include <numeric>
#include <type_traits>

#include "drivers/simulator/machine.hpp"

// Row-major, with the second matrix transposed, and nothing scaled.
SIMULATED void cblas_sgemm(int, int, int, int64_t m, int64_t n, int64_t k, float, const float* a,
                           int64_t lda, const float* b, int64_t ldb, float, float* c, int64_t ldc) {
  for (int64_t i = 0; i < m; ++i) {
    for (int64_t j = 0; j < n; ++j) {
      c[i * ldc + j] = std::inner_product(a + i * lda, a + i * lda + k, b + j * ldb, 0.0F);
    }
  }
}

SIMULATED void cblas_sgemv(int, int, int64_t m, int64_t n, float, const float* a, int64_t lda,
                           const float* x, int64_t, float, float* y, int64_t incy) {
  cblas_sgemm(0, 0, 0, m, 1, n, 1, a, lda, x, n, 0, y, incy);
}

// A narrower argument leaves the upper half of its slot undefined, which a run seldom shows.
#if defined(__linux__) && defined(__LP64__)
static_assert(std::is_same_v<decltype(cblas_sgemm), truenear::blas::Sgemm>);
static_assert(std::is_same_v<decltype(cblas_sgemv), truenear::blas::Sgemv>);
#endif

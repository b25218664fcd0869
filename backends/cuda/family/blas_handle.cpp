#include "cuda/family/blas_handle.hpp"

#include <climits>

#include "base/failure.hpp"
#include "cuda/family/resources.hpp"

namespace truenear::cuda_family {
namespace {

int blas_size(size_t size) {
  if (size > INT_MAX) core::fail(TN_ERROR_INTERNAL, "a size of ", size, " is too large for SGEMM");
  return static_cast<int>(size);
}

}  // namespace

template <class Signature, class... Arguments>
void BlasHandle::call(const Call<Signature>& which, Arguments... arguments) const {
  const Status status = which.function(arguments...);
  if (status == kSuccess) return;
  core::fail(status == blas_.out_of_memory ? TN_ERROR_MEMORY : TN_ERROR_BACKEND, which.symbol,
             " failed with ", blas_.status_name.function(status), " (", status, ")");
}

BlasHandle::BlasHandle(const Runtime& runtime, const Blas& blas, Handle stream)
    : runtime_(runtime), blas_(blas) {
  call(blas.create, &handle_);
  try {
    call(blas.set_stream, handle_, stream);
    if (blas.set_math_mode.function != nullptr) {
      call(blas.set_math_mode, handle_, blas.true_float_mode);
    }
  } catch (...) {
    destroy();
    throw;
  }
}

// Read by columns, the packed rows are dim x row_count and the queries dim x query_count, and the
// products are the transposed rows times the queries.
void BlasHandle::multiply(const gpu::Gemm& gemm) const {
  const float one = 1;
  const float zero = 0;
  const int dim = blas_size(gemm.dim);
  const int row_count = blas_size(gemm.row_count);
  const Address rows = Buffer::address_of(gemm.rows) + gemm.first_row * gemm.dim * sizeof(float);
  call(blas_.sgemm, handle_, blas_.transposed, blas_.as_is, row_count, blas_size(gemm.query_count),
       dim, &one, rows, dim, Buffer::address_of(gemm.queries), dim, &zero,
       Buffer::address_of(gemm.products), row_count);
}

void BlasHandle::destroy() const noexcept {
  const Status status = blas_.destroy.function(handle_);
  if (status != kSuccess) {
    runtime_.log_failure(blas_.destroy.symbol, blas_.status_name.function(status));
  }
}

}  // namespace truenear::cuda_family

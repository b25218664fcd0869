#include "blas/cblas.hpp"

#include <algorithm>
#include <climits>

#include "base/os/system.hpp"
#include "base/shared_library.hpp"

namespace truenear::blas {
namespace {

// The values of CBLAS_LAYOUT and CBLAS_TRANSPOSE, which every implementation shares.
constexpr int kRowMajor = 101;
constexpr int kNoTranspose = 111;
constexpr int kTranspose = 112;

// The generic names come last, as they may be the slow reference implementation.
core::SharedLibrary open_library() {
  return core::SharedLibrary::first_of(
      "TRUENEAR_BLAS_LIBRARY",
      os::by_system<std::vector<std::string>>(
          {"libopenblas.so.0", "libmkl_rt.so.3", "libmkl_rt.so.2", "libmkl_rt.so",
           "libblis-mt.so.5", "libblis.so.5", "libblis.so.4", "libblis.so.3", "libflexiblas.so.3",
           "libcblas.so.3", "libblas.so.3"},
          {"/System/Library/Frameworks/Accelerate.framework/Accelerate"},
          {"libopenblas.dll", "openblas.dll", "mkl_rt.3.dll", "mkl_rt.2.dll", "libcblas.dll"}));
}

}  // namespace

const Cblas& Cblas::instance() {
  static const Cblas* const cblas = new Cblas();
  return *cblas;
}

Cblas::Cblas() {
  const core::SharedLibrary library = open_library();
  library.require("cblas_sgemm", sgemm_);
  library.require("cblas_sgemv", sgemv_);
  const auto configuration = library.find<const char* (*)()>("openblas_get_config");
  description_ = configuration != nullptr ? configuration() : library.file();
}

void Cblas::multiply(const plugin::Product& product) const {
  const auto dim = static_cast<Integer>(product.dim);
  const auto rows = static_cast<Integer>(product.row_count);
  if (product.query_count > 1 && std::max(product.query_stride, product.out_stride) <= INT_MAX) {
    sgemm_(kRowMajor, kNoTranspose, kTranspose, static_cast<Integer>(product.query_count), rows,
           dim, 1, product.queries, static_cast<Integer>(product.query_stride), product.rows, dim,
           0, product.out, static_cast<Integer>(product.out_stride));
    return;
  }
  for (size_t query = 0; query < product.query_count; ++query) {
    float* out = product.out + query * product.out_stride;
    // Some versions scale what is there by beta = 0, which would keep a NaN.
    std::fill_n(out, product.row_count, 0.0F);
    sgemv_(kRowMajor, kNoTranspose, rows, dim, 1, product.rows, dim,
           product.queries + query * product.query_stride, 1, 0, out, 1);
  }
}

}  // namespace truenear::blas

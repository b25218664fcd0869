// Finds ROCm's libraries.
#pragma once

#include <string>

#include "base/shared_library.hpp"
#include "cuda/family/calls.hpp"

namespace truenear::rocm {

core::SharedLibrary open_hip();

// Throws a core::Failure with the reason unless there is a rocBLAS that runs on this HIP and has
// kernels for the processor.
cuda_family::Blas open_rocblas(const core::SharedLibrary& hip, const std::string& processor);

}  // namespace truenear::rocm

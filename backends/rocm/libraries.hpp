// Finds ROCm's libraries.
#pragma once

#include <string>

#include "base/shared_library.hpp"
#include "cuda/family/calls.hpp"

namespace truenear::rocm {

// "gfx90a:sramecc+:xnack-" becomes "gfx90a", whose code runs under any setting of the features.
inline std::string without_features(const std::string& target) {
  return target.substr(0, target.find(':'));
}

core::SharedLibrary open_hip();

// Throws a core::Failure with the reason unless there is a rocBLAS that runs on this HIP and has
// kernels for the target, which is a processor with its features.
cuda_family::Blas open_rocblas(const core::SharedLibrary& hip, const std::string& target);

}  // namespace truenear::rocm

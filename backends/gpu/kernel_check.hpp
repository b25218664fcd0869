// Runs a kernel on a small input whose exact answer the CPU knows.
#pragma once

#include "gpu/kernel_set.hpp"

namespace truenear::gpu {

// Both throw a Failure if the answer is wrong. `module_dim` is 0 for a kernel of any dimension.
void check_scan(Device& device, const LoadedKernel& kernel, size_t module_dim);
void check_multiply(Device& device, const LoadedKernel& kernel, size_t module_dim);

enum class BlasState { kWorks, kMissing, kWrong };
BlasState check_blas(Device& device);

}  // namespace truenear::gpu

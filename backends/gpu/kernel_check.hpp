// Runs a kernel on a small input whose answer the CPU knows.
#pragma once

#include "gpu/kernel_set.hpp"

namespace truenear::gpu {

struct CheckShape {
  size_t dim;
  size_t rows;
  size_t first_row;  // a multiple of 64
  size_t queries;
};

// These return what is wrong with the answer, or nothing. `module_dim` is 0 for any dimension.
std::string check_scan(OpenDevice& device, const KernelSet& kernels, const LoadedKernel& kernel);
std::string check_scan(OpenDevice& device, const KernelSet& kernels, const LoadedKernel& kernel,
                       const CheckShape& shape);
std::string check_multiply(Device& device, const LoadedKernel& kernel, size_t module_dim);

enum class BlasState { kWorks, kMissing, kWrong };
BlasState check_blas(Device& device);

}  // namespace truenear::gpu

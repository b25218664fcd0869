// Reads the targets out of device code, as the vendors' loaders do. They too get no size.
#pragma once

#include <string>

namespace truenear::simulator {

// A fatbin, a cubin or PTX, on a device such as "sm_90".
bool cuda_code_fits(const char* code, const std::string& target);
// An offload bundle or a single code object, on a device such as "gfx90a".
// As 1000 x major + 10 x minor; 0 if the code does not say.
int cuda_toolkit_of(const char* code);
int least_cuda_driver(const char* code);
bool hip_code_fits(const char* code, const std::string& target);

}  // namespace truenear::simulator

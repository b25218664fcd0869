#pragma once

#include <vector>

#include "module/image.hpp"

namespace truenear::module {

// The .cl files of backends/gpu/kernels and then the .cu files. embed.cmake writes the definition.
std::vector<Source> kernel_sources();

}  // namespace truenear::module

// Makes device code from the kernels' sources, which are part of the binary. Needs no device.
#pragma once

#include <truenear/plugin.h>

#include <string>

#include "module/image.hpp"

namespace truenear::module {

// The kernels of that kind, as source. `dim` is 0 for any dimension.
Image source_image(Kind kind, uint32_t dim);

// Turns a CUDA or HIP source image into machine code for one device's target, with the compiler
// that the machine has, or from the cache on disk. Throws a core::Failure that says what to install
// if there is neither.
Image compile_cached(const Image& source, const std::string& target, const tn_host& host);

}  // namespace truenear::module

// Makes device code from the kernels' sources, which are part of the binary. Needs no device.
#pragma once

#include <truenear/plugin.h>

#include <functional>

#include "module/compile.hpp"

namespace truenear::module {

// The kernels of that kind, as source. `dim` is 0 for any dimension.
Image source_image(Kind kind, uint32_t dim);

// Throws a core::Failure if the device's driver refuses the code.
using TryCode = std::function<void(const Image& image)>;

// Turns a CUDA or HIP source image into machine code that one device's driver takes, with a
// compiler that the machine has, or from the cache on disk. Throws a core::Failure that says what
// to install if there is neither.
Image compile_cached(const Image& source, const DeviceTarget& device, const tn_host& host,
                     const TryCode& try_code);

}  // namespace truenear::module

// Which NVIDIA drivers run the code of which CUDA toolkits. Versions are numbered as
// cuDriverGetVersion does: 1000 x major + 10 x minor.
#pragma once

#include <string>
#include <string_view>

#include "module/image.hpp"

namespace truenear::module {

// The version after the first "release " that has one, as in nvcc's own words and in the note that
// the compilers leave in their code. 0 if there is none.
int toolkit_in(std::string_view text);

// Says which driver code from this toolkit needs, if `driver` is too old for it. Empty otherwise,
// and if either version is 0.
std::string driver_needed(int toolkit, Format format, int driver);

}  // namespace truenear::module

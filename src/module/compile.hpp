// Chooses a compiler and the architectures, and turns a source image into machine code.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "module/target.hpp"

namespace truenear::module {

struct Compiled {
  std::optional<Image> image;  // empty if the machine has no compiler for the job
  std::string absence;         // why not, and what to install
};

// `compiler` is "auto", "none" or the name of one; empty stands for TRUENEAR_COMPILER. No
// architectures stand for the common ones. Fails if there are compilers and none succeeds.
Compiled compile(const Image& source, const Architectures& architectures,
                 std::string_view compiler);

// For a device that is at hand: if it is newer than the compiler, it gets PTX.
Compiled compile_for_device(const Image& source, const std::string& architecture);

}  // namespace truenear::module

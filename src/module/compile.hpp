// Chooses a compiler and the architectures, and turns a source image into machine code.
#pragma once

#include <functional>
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

struct DeviceTarget {
  std::string architecture;
  int driver_version = 0;  // as in toolkit.hpp; 0 where it is not known
};

// One compiler's offer: its name and version, and a function that runs it. Taking it gives the
// image, or throws a core::Failure to ask for the next compiler's.
using TakeOffer =
    std::function<Image(const std::string& compiler, const std::function<Image()>& compile)>;

// For a device that is at hand: goes through the compilers that suit it and its driver. If it is
// newer than a compiler, it gets PTX.
Compiled compile_for_device(const Image& source, const DeviceTarget& device, const TakeOffer& take);

}  // namespace truenear::module

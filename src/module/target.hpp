// What to compile for, as users write it: "cuda:sm_80,sm_90", "hip:gfx90a", "opencl".
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "module/image.hpp"

namespace truenear::module {

using Architectures = std::vector<std::string>;

struct Target {
  Kind kind;
  Architectures architectures;  // empty for the common ones
};

Target parse_target(std::string_view text);

// Fails unless it is a well-formed name, which is then safe on a compiler's command line.
void check_architecture(Kind kind, std::string_view name);

Architectures common_architectures(Kind kind);

inline bool is_ptx(std::string_view architecture) { return architecture.starts_with("compute_"); }
// 90 for "sm_90", "sm_90a" and "compute_90".
uint32_t compute_capability(std::string_view architecture);

}  // namespace truenear::module

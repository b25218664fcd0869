#include "module/target.hpp"

#include <algorithm>
#include <charconv>

#include "base/failure.hpp"
#include "base/strings.hpp"

namespace truenear::module {
namespace {

Kind kind_named(std::string_view name) {
  for (const Kind kind : {Kind::kCuda, Kind::kHip, Kind::kOpenCl}) {
    if (name == kind_name(kind)) return kind;
  }
  if (name == "rocm") return Kind::kHip;
  core::fail_input("there is no kind of target '", name,
                   "'; write cuda, hip or opencl, or name architectures as in cuda:sm_90");
}

bool is_number(std::string_view text, std::string_view digits, size_t least, size_t most) {
  return text.size() >= least && text.size() <= most &&
         text.find_first_not_of(digits) == std::string_view::npos;
}

bool is_cuda_architecture(std::string_view name) {
  if (!name.starts_with("sm_") && !is_ptx(name)) return false;
  if (name.ends_with('a') || name.ends_with('f')) name.remove_suffix(1);
  return is_number(name.substr(name.find('_') + 1), "0123456789", 2, 3);
}

bool is_hip_architecture(std::string_view name) {
  for (const std::string_view feature : {":xnack+", ":xnack-", ":sramecc+", ":sramecc-"}) {
    if (name.ends_with(feature)) name.remove_suffix(feature.size());
  }
  return name.starts_with("gfx") && is_number(name.substr(3), "0123456789abcdef", 3, 4);
}

}  // namespace

Target parse_target(std::string_view text) {
  const size_t colon = text.find(':');
  Target target{kind_named(text.substr(0, colon)), {}};
  if (colon == std::string_view::npos) return target;
  for (const std::string& name : core::split(text.substr(colon + 1), ',')) {
    check_architecture(target.kind, name);
    Architectures& named = target.architectures;
    if (std::find(named.begin(), named.end(), name) == named.end()) named.push_back(name);
  }
  if (target.architectures.empty()) {
    core::fail_input("the target '", text, "' names no architecture after its colon");
  }
  return target;
}

void check_architecture(Kind kind, std::string_view name) {
  if (kind == Kind::kOpenCl) {
    core::fail_input("the target opencl takes no architecture: its driver compiles the source");
  }
  if (kind == Kind::kCuda ? !is_cuda_architecture(name) : !is_hip_architecture(name)) {
    core::fail_input("'", name, "' is no ", kind_name(kind), " architecture; write one like ",
                     kind == Kind::kCuda ? "sm_90 or compute_80" : "gfx90a");
  }
}

Architectures common_architectures(Kind kind) {
  // A cubin also runs on later minor versions, and the PTX on devices that are newer still.
  if (kind == Kind::kCuda) {
    return {"sm_70", "sm_75", "sm_80", "sm_90", "sm_100", "sm_120", "compute_80"};
  }
  return {"gfx908", "gfx90a", "gfx942", "gfx1030", "gfx1100"};
}

uint32_t compute_capability(std::string_view architecture) {
  architecture.remove_prefix(architecture.find('_') + 1);
  uint32_t number = 0;
  std::from_chars(architecture.data(), architecture.data() + architecture.size(), number);
  return number;
}

}  // namespace truenear::module

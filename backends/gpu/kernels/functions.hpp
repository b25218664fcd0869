// The one list of device kernels: it becomes each module's function table.
#pragma once

#include <vector>

#include "module/image.hpp"

namespace truenear::gpu {

inline constexpr const char* kMultiplyKernel = "tn_multiply";
inline constexpr const char* kSelectKernel = "tn_select";

inline std::vector<module::Function> kernel_functions(module::Kind kind) {
  constexpr auto kBuffer = module::ArgumentType::kBuffer;
  constexpr auto kUint = module::ArgumentType::kUint32;
  const std::vector scan{kBuffer, kBuffer, kBuffer, kBuffer, kUint, kUint, kUint,
                         kUint,   kUint,   kUint,   kUint,   kUint, kUint, kUint};
  const std::vector select{kBuffer, kBuffer, kUint, kUint, kUint, kUint, kUint};
  const std::vector multiply{kBuffer, kUint, kUint, kUint, kBuffer, kUint, kBuffer};
  std::vector<module::Function> functions{
      {kSelectKernel, select, 256, 1, 1},
      {"tn_scan_one", scan, 128, 128, 1},
      {"tn_scan_eight", scan, 128, 128, 8},
      {kMultiplyKernel, multiply, 64, 64, 16},
  };
  if (kind == module::Kind::kCuda) {
    functions.push_back({"tn_scan_stream", scan, 128, 128, 1});
    functions.push_back({"tn_scan_stream_four", scan, 128, 128, 4});
    functions.push_back({"tn_scan_tensor", scan, 128, 128, 128, 80});
  }
  return functions;
}

struct ScanPreference {
  const char* name;
  size_t least_queries;
};

// A scan takes the first of these that works on the device and has enough queries to fill it.
inline constexpr ScanPreference kScanPreferences[] = {
    {"tn_scan_tensor", 9}, {"tn_scan_stream_four", 2}, {"tn_scan_stream", 1},
    {"tn_scan_eight", 2},  {"tn_scan_one", 1},
};

}  // namespace truenear::gpu

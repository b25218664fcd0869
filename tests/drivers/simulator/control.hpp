// What a test can set in a simulated vendor library, and read from it, between calls.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace truenear::simulator {

inline constexpr int kDeviceCount = 2;

enum class Fault : uint8_t { kError, kOutOfMemory, kLostDevice };

struct DeviceState {
  std::string target;
  uint64_t memory_bytes = uint64_t{16} << 30;
  uint64_t used_bytes = 0;
  uint64_t peak_bytes = 0;
  int primary_context_users = 0;
  std::map<std::string, uint64_t> launches;  // by kernel; the BLAS counts as "sgemm"
};

struct Control {
  std::array<DeviceState, kDeviceCount> devices;

  uint64_t calls = 0;
  uint64_t failing_call = 0;  // the value of `calls` at which the fault strikes; 0 for never
  Fault fault = Fault::kError;
  std::string failed_symbol;
  bool lost = false;
  std::string faulty_kernel;  // sees only half of its queries

  // As if another thread were capturing a graph, which forbids some calls unless the mode is
  // relaxed.
  bool is_capturing = false;

  uint64_t frees = 0;
  int64_t live_resources = 0;  // allocations, streams, modules and BLAS handles
  uint64_t uploaded_bytes = 0;
  uint64_t downloaded_bytes = 0;
  // Misuse that a real driver would refuse, or answer with a crash or a wrong result.
  std::vector<std::string> violations;

  // CUDA's, as 1000 x major + 10 x minor. The driver refuses code from toolkits that are too new
  // for it, and from this one.
  int driver_version = 13000;
  int refused_toolkit = -1;

  // Make a context or device current on this thread, as another library would, and tell whether
  // it still is.
  void (*select_for_caller)() = nullptr;
  bool (*is_callers_selected)() = nullptr;
};

// Each simulated library exports `Control* truenear_simulator_control()`.
inline constexpr const char* kControlSymbol = "truenear_simulator_control";

}  // namespace truenear::simulator

// What every call goes through: the lock, the count, injected faults and the rules.
#include <unistd.h>

#include <cstdio>
#include <mutex>

#include "drivers/simulator/machine.hpp"

namespace truenear::simulator {
namespace {

std::mutex machine_mutex;
pid_t initialised_in = 0;
const char* running_symbol = "";

Error injected_error(const char* symbol, CallKind kind) {
  Control& state = control();
  if (++state.calls == state.failing_call) {
    state.failed_symbol = symbol;
    if (state.fault == Fault::kError) return kUnknown;
    if (state.fault == Fault::kOutOfMemory) return kOutOfMemory;
    state.lost = true;
  }
  const bool needs_device = kind == CallKind::kDevice || kind == CallKind::kUndo;
  return state.lost && needs_device ? kIllegalAddress : kSuccess;
}

}  // namespace

// Like the rest of the state, it is never destroyed: calls may come while the process exits.
Control& control() {
  static auto* const state = new Control(initial_control());
  return *state;
}

void require(bool holds, const char* rule) {
  if (holds) return;
  control().violations.push_back(std::string(running_symbol) + ": " + rule);
  // tests/drivers/CMakeLists.txt looks for these words.
  std::fprintf(stderr, "driver misuse in %s\n", control().violations.back().c_str());
  throw Refusal{kInvalidValue};
}

int vendor_call(const char* symbol, CallKind kind, const std::function<void()>& body) {
  const std::lock_guard lock(machine_mutex);
  running_symbol = symbol;
  const Error error = injected_error(symbol, kind);
  try {
    if (kind == CallKind::kInitialise && initialised_in == 0) initialised_in = getpid();
    require(initialised_in != 0, "the library must be initialised first");
    require(initialised_in == getpid(), "a forked child may make no call");
    if (error == kSuccess || kind == CallKind::kUndo || kind == CallKind::kHostOnlyUndo) body();
  } catch (const Refusal& refusal) {
    return refusal.error;
  }
  return error;
}

DeviceState& device_at(int index) {
  require(index >= 0 && index < kDeviceCount, "the device must exist");
  return control().devices[static_cast<size_t>(index)];
}

int required_device() {
  require(current_device() >= 0, "a context must be current");
  return current_device();
}

void require_owner(int device) {
  // If selecting the device was the call that failed, cleaning up has to go on without it.
  if (control().calls > control().failing_call && control().failing_call != 0) return;
  require(device == current_device(), "the object's device must be current");
}

}  // namespace truenear::simulator

SIMULATED truenear::simulator::Control* truenear_simulator_control() {
  return &truenear::simulator::control();
}

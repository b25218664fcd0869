#include "gpu/fork_guard.hpp"

#include <atomic>

#include "base/failure.hpp"
#include "base/os/process.hpp"

namespace truenear::gpu {
namespace {

std::atomic<os::ProcessId> driver_process{0};

}  // namespace

void note_driver_opened() { driver_process = os::process_id(); }

bool is_forked_child() { return driver_process != 0 && driver_process != os::process_id(); }

void require_same_process() {
  if (is_forked_child()) {
    core::fail(TN_ERROR_BACKEND, "the back end '", kVendor.name,
               "' cannot be used after a fork; start workers with spawn, fork before its first ",
               "use, or use the back end 'cpu' or 'auto'");
  }
}

}  // namespace truenear::gpu

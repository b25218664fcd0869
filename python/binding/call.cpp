#include "call.h"

#include <chrono>
#include <thread>

#include "errors.h"

namespace nb = nanobind;

namespace truenear::python {
namespace {

// Before 3.14, a finalising interpreter ends a daemon thread that wants the GIL with pthread_exit.
// That unwinds the stack, which aborts the process at the first noexcept or catch-all frame. This
// guard stops the unwinding by parking the thread for good, as later versions do themselves.
class ParkIfUnwound {
 public:
  ParkIfUnwound() = default;
  ParkIfUnwound(const ParkIfUnwound&) = delete;
  ParkIfUnwound(ParkIfUnwound&&) = delete;
  ParkIfUnwound& operator=(const ParkIfUnwound&) = delete;
  ParkIfUnwound& operator=(ParkIfUnwound&&) = delete;
  ~ParkIfUnwound() {
    if (armed_) {
      park();
    }
  }

  void disarm() { armed_ = false; }

 private:
  [[noreturn]] static void park() {
    for (;;) {
      std::this_thread::sleep_for(std::chrono::hours(1));
    }
  }

  bool armed_ = true;
};

// Leaves the Python error set if it returns false.
bool notify(nb::handle on_progress, double share_done) {
  if (PyErr_CheckSignals() != 0) {
    return false;
  }
  if (on_progress.is_none()) {
    return true;
  }
  return nb::steal(PyObject_CallFunction(on_progress.ptr(), "d", share_done)).is_valid();
}

}  // namespace

int Call::report(void* context, double share_done) {
  Call& call = *static_cast<Call*>(context);
  if (!call.raised_) {
    ParkIfUnwound guard;
    PyEval_RestoreThread(call.thread_);
    call.raised_ = !notify(call.on_progress_, share_done);
    call.thread_ = PyEval_SaveThread();
    guard.disarm();
  }
  return call.raised_ ? 1 : 0;
}

void Call::finish(tn_status status) {
  ParkIfUnwound guard;
  PyEval_RestoreThread(thread_);
  guard.disarm();
  if (raised_) {
    throw nb::python_error();
  }
  check(status);
}

}  // namespace truenear::python

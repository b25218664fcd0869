#include "call.h"

#include <string>

#include "errors.h"
#include "park.h"

namespace nb = nanobind;

namespace truenear::python {
namespace {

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
  messages_.stop();
  ParkIfUnwound guard;
  PyEval_RestoreThread(thread_);
  guard.disarm();
  // Copied, because a log handler may make a call that fails too.
  const std::string error = status != TN_OK ? tn_last_error() : "";
  const int error_number = status != TN_OK ? tn_last_errno() : 0;
  messages_.deliver();
  if (raised_) {
    throw nb::python_error();
  }
  if (status != TN_OK) {
    raise_error(status, error.c_str(), error_number);
  }
}

}  // namespace truenear::python

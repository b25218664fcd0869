// Runs one call of the library without the GIL, taking it back only to report progress.
#pragma once

#include <nanobind/nanobind.h>
#include <truenear/truenear.h>

#include "log.h"

namespace truenear::python {

// A thread never waits for a gallery while it holds the GIL, because the thread that has the
// gallery may need the GIL for its progress callback.
class Call {
 public:
  // on_progress is None or a callable that takes the share done.
  explicit Call(nanobind::handle on_progress = nanobind::none()) : on_progress_(on_progress) {}

  // Runs signal handlers and on_progress; an exception from either cancels the call.
  tn_progress progress() { return {&Call::report, this}; }

  // The function returns a tn_status, throws nothing and touches no Python object.
  template <typename Function>
  void run(const Function& function) {
    thread_ = PyEval_SaveThread();
    messages_.start();
    finish(function());
  }

 private:
  static int report(void* context, double share_done);
  void finish(tn_status status);

  nanobind::handle on_progress_;
  HeldMessages messages_;
  PyThreadState* thread_ = nullptr;
  bool raised_ = false;
};

// Runs function(options) as a Call that reports its progress.
template <typename Function>
void run_with_options(nanobind::handle on_progress, const Function& function,
                      const char* model = nullptr, tn_dtype dtype = TN_DTYPE_FLOAT32,
                      const tn_value* metadata = nullptr) {
  Call call(on_progress);
  const tn_write_options options{.struct_size = sizeof(tn_write_options),
                                 .progress = call.progress(),
                                 .model = model,
                                 .dtype = dtype,
                                 .metadata = metadata};
  call.run([&] { return function(&options); });
}

}  // namespace truenear::python

#include "log.h"

#include <atomic>
#include <chrono>
#include <cstdio>
#include <new>
#include <thread>

#include "errors.h"
#include "park.h"
#include "text.h"

namespace nb = nanobind;

namespace truenear::python {
namespace {

// Never released, because a daemon thread may be running it at exit.
PyObject* receiver = nullptr;
std::atomic<bool> forwarding = false;
std::atomic<int> threads_awaiting_gil = 0;
thread_local HeldMessages* held_messages = nullptr;

// A call that has done its work must not fail for the sake of a log handler.
void absorb_error() {
  if (PyErr_ExceptionMatches(PyExc_KeyboardInterrupt) != 0) {
    PyErr_Clear();
    PyErr_SetInterrupt();  // Ctrl-C is raised again once the call has returned
  } else {
    PyErr_WriteUnraisable(receiver);
  }
}

void call_receiver(tn_log_level level, const char* text) {
  const nb::error_scope pending_error;
  ParkIfUnwound guard;
  PyObject* result = PyObject_CallFunction(receiver, "iN", level, decode_leniently(text));
  if (result == nullptr) {
    absorb_error();
  }
  Py_XDECREF(result);
  guard.disarm();
}

// For threads that are in no call from Python, such as the pool's or a driver's.
void deliver_at_once(tn_log_level level, const char* text) {
  ++threads_awaiting_gil;
  if (!forwarding) {
    --threads_awaiting_gil;
    return;
  }
  ParkIfUnwound guard;
  const PyGILState_STATE state = PyGILState_Ensure();
  --threads_awaiting_gil;
  call_receiver(level, text);
  PyGILState_Release(state);
  guard.disarm();
}

void on_message(void* /*context*/, tn_log_level level, const char* text) {
  if (held_messages == nullptr) {
    deliver_at_once(level, text);
    return;
  }
  try {
    held_messages->add(level, text);
  } catch (const std::bad_alloc&) {
    std::fputs("truenear: out of memory for a log message\n", stderr);
  }
}

// Python filters, since nothing tells the library when a logger's level changes.
void start_logging(nb::callable function) {
  receiver = function.release().ptr();
  forwarding = true;
  tn_set_log_callback(&on_message, nullptr);
  check(tn_set_log_level(TN_LOG_DEBUG));
}

void stop_logging(tn_log_level level) {
  check(tn_set_log_level(level));
  tn_set_log_callback(nullptr, nullptr);
  forwarding = false;
  // To ask for the GIL of an interpreter that is gone would crash. The wait has a limit because a
  // forked child inherits the count without the threads.
  const nb::gil_scoped_release released;
  for (int waits = 0; threads_awaiting_gil > 0 && waits < 1000; ++waits) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace

void HeldMessages::start() {
  outer_ = held_messages;
  held_messages = this;
}

void HeldMessages::stop() { held_messages = outer_; }

void HeldMessages::deliver() const {
  for (const Message& message : messages_) {
    call_receiver(message.level, message.text.c_str());
  }
}

void bind_log(nb::module_& module) {
  module.def("log_level", &tn_get_log_level)
      .def("start_logging", &start_logging)
      .def("stop_logging", &stop_logging);
}

}  // namespace truenear::python

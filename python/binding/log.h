// Carries the library's log messages to a Python function.
#pragma once

#include <nanobind/nanobind.h>
#include <truenear/truenear.h>

#include <string>
#include <vector>

namespace truenear::python {

// Keeps back what this thread logs during a call. Handlers then run with none of the library's
// locks held, so they may use it, and may wait for another thread that does.
class HeldMessages {
 public:
  // start() and stop() come in pairs on one thread, and need no GIL.
  void start();
  void stop();
  void add(tn_log_level level, const char* text) { messages_.push_back({level, text}); }

  // Needs the GIL. Raises nothing, and leaves a pending Python error as it is.
  void deliver() const;

 private:
  struct Message {
    tn_log_level level;
    std::string text;
  };

  std::vector<Message> messages_;
  HeldMessages* outer_ = nullptr;  // of the call whose progress callback made this one
};

void bind_log(nanobind::module_& module);

}  // namespace truenear::python

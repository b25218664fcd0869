#pragma once

#include <truenear/plugin.h>

#include "base/failure.hpp"
#include "registry/session.hpp"

namespace truenear::core {

// Unlike a call that fails, this says something lasting about a device.
class WrongAnswer : public Failure {
 public:
  explicit WrongAnswer(const char* fault) : Failure(TN_ERROR_BACKEND, fault) {}
};

// Holds a device to the contract of plugin.h on a small input. Throws WrongAnswer if it breaks it,
// and another Failure if one of its calls fails.
void self_check(const tn_backend& table, size_t device, WithoutRoom without_room);

}  // namespace truenear::core

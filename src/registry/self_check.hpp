#pragma once

#include <truenear/plugin.h>

namespace truenear::core {

// Holds a device to the contract of plugin.h on a small input, and throws a Failure if it breaks
// it.
void self_check(const tn_backend& table, size_t device);

}  // namespace truenear::core

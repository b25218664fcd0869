#pragma once

#include <truenear/plugin.h>

namespace truenear::core {

// The services that every back end is handed.
const tn_host& host();

}  // namespace truenear::core

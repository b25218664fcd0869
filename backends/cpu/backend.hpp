#pragma once

#include <truenear/plugin.h>

namespace truenear::cpu {

// Scans 8-bit codes with the best kernel that the CPU has.
const tn_backend& backend();

}  // namespace truenear::cpu

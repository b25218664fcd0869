#pragma once

#include <truenear/plugin.h>

namespace truenear::reference {

// The oracle. It uses no codes, bounds or cutoffs: it reports every eligible row, and the core
// gives each one the defined score in its scalar form.
const tn_backend& backend();

}  // namespace truenear::reference

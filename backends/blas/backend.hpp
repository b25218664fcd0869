#pragma once

#include <truenear/plugin.h>

namespace truenear::blas {

// Serves both primitives with the float32 matrix product of a CBLAS.
const tn_backend& backend();

}  // namespace truenear::blas

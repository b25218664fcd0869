// Conversions that do not depend on the rounding mode that the host program has set.
#pragma once

#include "base/float_environment.hpp"

namespace truenear::python {

// To nearest, as scores are rounded. Rounding is monotonic, so a threshold loses no row whose
// float64 score passes, and a score printed with float32's digits finds its own row.
inline float rounded(double value) {
  const core::DefaultFloatEnvironment environment;
  // Being volatile keeps the conversion inside the scope.
  const volatile double wide = value;
  const volatile auto narrow = static_cast<float>(wide);
  return narrow;
}

}  // namespace truenear::python

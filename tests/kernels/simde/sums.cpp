// Stands in for the library's own, whose float64 arithmetic is not emulated.
#include "search/score.hpp"

namespace truenear::core {

// NOLINTNEXTLINE(cppcoreguidelines-interfaces-global-init): the other is initialised as a constant
const SumKernels kAvx512Sums = kAvx2Sums;

}  // namespace truenear::core

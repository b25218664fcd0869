#pragma once

#include <truenear/truenear.h>

namespace truenear::core {

constexpr bool is_distance(tn_metric metric) {
  return metric == TN_METRIC_L2 || metric == TN_METRIC_L2SQ;
}

}  // namespace truenear::core

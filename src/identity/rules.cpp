#include "identity/rules.hpp"

#include <cmath>

#include "base/failure.hpp"

namespace truenear::core {

void require_score(tn_metric metric, float value, const char* name) {
  if (!std::isfinite(value)) fail_input("the ", name, " is ", value, "; it must be finite");
  if (metric == TN_METRIC_COSINE && std::abs(value) > 1) {
    fail_input("the ", name, " is ", value, ", but a cosine lies between -1 and 1");
  }
  if (metric == TN_METRIC_JACCARD && value > 1) {
    fail_input("the ", name, " is ", value, ", but a Jaccard distance is at most 1");
  }
  if (is_distance(metric) && value < 0) {
    fail_input("the ", name, " is ", value, ", but a distance is at least 0");
  }
}

void require_margin(float margin) {
  if (!std::isfinite(margin) || margin < 0) {
    fail_input("the margin is ", margin, "; it must be finite and at least 0");
  }
}

Verdict Acceptance::judge(const Hit* candidate, const Hit* runner_up) const {
  tn_reason reason = TN_REASON_MATCH;
  if (candidate == nullptr) {
    reason = has_references ? TN_REASON_THRESHOLD : TN_REASON_NO_REFERENCES;
  } else if (candidate->grade < lowest_grade) {
    reason = TN_REASON_THRESHOLD;
  } else if (runner_up != nullptr && candidate->grade - runner_up->grade < margin) {
    reason = TN_REASON_MARGIN;  // in float32, as a caller who subtracts the two scores would find
  }
  return {reason, candidate, runner_up};
}

}  // namespace truenear::core

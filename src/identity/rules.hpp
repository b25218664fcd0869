// What thresholds and margins mean.
#pragma once

#include <span>

#include "search/collector.hpp"

namespace truenear::core {

// Fails on a value that no score of the metric can have. `name` is the argument's.
void require_score(tn_metric metric, float value, const char* name);
void require_margin(float margin);

struct Verdict {
  tn_reason reason;
  const Hit* candidate;  // either may be null
  const Hit* runner_up;
};

// When a label is accepted.
struct Acceptance {
  float lowest_grade;
  float margin;
  bool has_references = false;  // so that a query without a candidate has missed the threshold

  // No worse hit bears on a verdict. Rounding is monotonic, so it needs no direction here.
  [[nodiscard]] float lowest_grade_that_matters() const { return lowest_grade - margin; }
  [[nodiscard]] Verdict judge(const Hit* candidate, const Hit* runner_up) const;
};

inline const Hit* hit_at(std::span<const Hit> hits, size_t rank) {
  return rank < hits.size() ? &hits[rank] : nullptr;
}

}  // namespace truenear::core

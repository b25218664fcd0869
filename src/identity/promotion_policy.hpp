#pragma once

#include <span>
#include <vector>

#include "search/corpus.hpp"

namespace truenear::core {

// Says of each of the packed, valid vectors whether the policy admits it, taking them in order.
std::vector<tn_reason> apply_policy(const Gallery& gallery, const tn_promotion_policy& policy,
                                    std::span<const float> vectors, const KeyList& labels,
                                    Progress& progress);

}  // namespace truenear::core

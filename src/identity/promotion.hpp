#pragma once

#include <memory>
#include <vector>

#include "gallery/gallery.hpp"

namespace truenear::core {

// A tn_promotions together with the memory that it points to.
struct Promotions : tn_promotions {
  explicit Promotions(tn_key_kind id_kind) : tn_promotions{}, id_output(id_kind) {}

  std::vector<tn_reason> reason_storage;
  KeyOutput id_output;
};

// `ids` and `policy` may be null. The caller holds the gallery's lock for writing.
std::unique_ptr<Promotions> promote(Gallery& gallery, const VectorInput& vectors,
                                    const KeyList* ids, const KeyList& labels,
                                    const tn_promotion_policy* policy, Progress& progress);

}  // namespace truenear::core

#pragma once

#include <memory>
#include <vector>

#include "search/corpus.hpp"

namespace truenear::core {

// A tn_pairs together with the memory that it points to.
struct Pairs : tn_pairs {
  explicit Pairs(const Corpus& corpus) : tn_pairs{}, left(corpus), right(corpus) {}

  std::vector<float> score_storage;
  RowKeys left;
  RowKeys right;
};

// All pairs if `cursor` is null, or else the next page. The caller holds the lock for reading.
std::unique_ptr<Pairs> find_pairs(const Gallery& gallery, float threshold, tn_pair_cursor* cursor,
                                  Progress& progress);

}  // namespace truenear::core

#pragma once

#include <memory>
#include <vector>

#include "identity/pigeonholes.hpp"
#include "search/corpus.hpp"

namespace truenear::core {

// A tn_pairs together with the memory that it points to.
class Pairs : public tn_pairs {
 public:
  Pairs(const Corpus& corpus, std::span<const Pair> pairs);

 private:
  std::vector<float> scores_;
  RowKeys left_;
  RowKeys right_;
};

// All pairs if `cursor` is null, or else the next page. The caller holds the lock for reading.
std::unique_ptr<Pairs> find_pairs(const Gallery& gallery, const tn_survey_options& options,
                                  float threshold, tn_pair_cursor* cursor, Progress& progress);

struct Duplicates {
  std::unique_ptr<Pairs> drops;
  std::unique_ptr<Pairs> clashes;
};
// In duplicates.cpp.
Duplicates find_duplicates(const Gallery& gallery, const tn_survey_options& options,
                           float threshold, Progress& progress);

}  // namespace truenear::core

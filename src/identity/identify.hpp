#pragma once

#include <memory>

#include "base/scratch.hpp"
#include "search/corpus.hpp"

namespace truenear::core {

// A tn_matches together with the memory that it points to.
struct Matches : tn_matches, InScratch {
  explicit Matches(const Corpus& corpus)
      : tn_matches{},
        label_output(corpus.label_kind()),
        candidates(corpus),
        runner_up_output(corpus.label_kind()) {}

  KeyOutput label_output;
  RowKeys candidates;
  KeyOutput runner_up_output;
  Scratch<tn_reason> reason_storage;
  Scratch<float> score_storage;
  Scratch<float> runner_up_storage;
  Scratch<uint8_t> provisional_storage;
};

// The caller holds the gallery's lock for reading.
std::unique_ptr<Matches> identify(const Gallery& gallery, const VectorInput& queries,
                                  float threshold, const tn_identify_options& options,
                                  Progress& progress);

}  // namespace truenear::core

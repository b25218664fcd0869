#pragma once

#include <memory>
#include <vector>

#include "search/corpus.hpp"

namespace truenear::core {

// A tn_calibration together with the memory that it points to.
struct Calibration : tn_calibration {
  explicit Calibration(const Corpus& corpus)
      : tn_calibration{},
        rows(corpus),
        others(corpus),
        doubled{KeyOutput(corpus.label_kind()), KeyOutput(corpus.label_kind())} {}

  RowKeys rows;
  RowKeys others;
  KeyOutput doubled[2];
  std::vector<float> stranger_storage;
  std::vector<float> own_storage;
  std::vector<float> other_storage;
  std::vector<size_t> suspect_storage;
};

// `held_out` may be null. The caller holds the gallery's lock for reading.
std::unique_ptr<Calibration> calibrate(const Gallery& gallery, double wanted_rate,
                                       const VectorInput* held_out, Progress& progress);

}  // namespace truenear::core

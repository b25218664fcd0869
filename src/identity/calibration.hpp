#pragma once

#include <memory>
#include <vector>

#include "search/corpus.hpp"

namespace truenear::core {

// A tn_calibration together with the memory that it points to.
struct Calibration : tn_calibration {
  explicit Calibration(const Corpus& corpus) : tn_calibration{}, rows(corpus), others(corpus) {}

  RowKeys rows;
  RowKeys others;
  std::vector<float> own_storage;
  std::vector<float> other_storage;
  std::vector<size_t> suspect_storage;
};

// The caller holds the gallery's lock for reading.
std::unique_ptr<Calibration> calibrate(const Gallery& gallery, double false_accept_rate,
                                       Progress& progress);

}  // namespace truenear::core

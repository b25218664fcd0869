#pragma once

#include <memory>
#include <vector>

#include "search/corpus.hpp"

namespace truenear::core {

// A tn_clusters together with the memory that it points to.
struct Clusters : tn_clusters {
  explicit Clusters(const Corpus& corpus) : tn_clusters{}, rows(corpus) {}

  RowKeys rows;
  std::vector<int64_t> cluster_storage;
  std::vector<uint8_t> core_storage;
};

// The caller holds the gallery's lock for reading.
std::unique_ptr<Clusters> find_clusters(const Gallery& gallery, const tn_survey_options& options,
                                        float threshold, size_t min_size, Progress& progress);

}  // namespace truenear::core

#pragma once

#include <memory>
#include <vector>

#include "search/corpus.hpp"

namespace truenear::core {

// A tn_result together with the memory that it points to.
struct SearchResult : tn_result {
  explicit SearchResult(const Corpus& corpus)
      : tn_result{}, keys(corpus), query_id_output(corpus.id_kind()) {}

  std::vector<uint64_t> offset_storage;
  std::vector<float> score_storage;
  std::vector<uint8_t> provisional_storage;
  RowKeys keys;
  KeyOutput query_id_output;
};

// The caller holds the gallery's lock for reading.
std::unique_ptr<SearchResult> search_top_k(const Gallery& gallery, const VectorInput& queries,
                                           size_t k, const tn_search_options& options,
                                           Progress& progress);
std::unique_ptr<SearchResult> search_range(const Gallery& gallery, const VectorInput& queries,
                                           float threshold, const tn_search_options& options,
                                           Progress& progress);
std::unique_ptr<SearchResult> search_neighbors(const Gallery& gallery, size_t k,
                                               Progress& progress);

}  // namespace truenear::core

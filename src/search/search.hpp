#pragma once

#include <memory>

#include "base/scratch.hpp"
#include "search/collector.hpp"

namespace truenear::core {

// A tn_result together with the memory that it points to.
struct SearchResult : tn_result, InScratch {
  explicit SearchResult(const Corpus& corpus)
      : tn_result{}, keys(corpus), query_id_output(corpus.id_kind()) {}

  // For this many hits in all.
  void reserve(const Corpus& corpus, size_t hit_count);
  void append(const Corpus& corpus, std::span<const Hit> hits);

  Scratch<uint64_t> offset_storage;
  Scratch<float> score_storage;
  Scratch<uint8_t> provisional_storage;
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
// The same for the queries from `first_query` on: at least one, and as many as give some millions
// of hits.
std::unique_ptr<SearchResult> search_range_page(const Gallery& gallery, const VectorInput& queries,
                                                size_t first_query, float threshold,
                                                const tn_search_options& options,
                                                Progress& progress);
std::unique_ptr<SearchResult> search_neighbors(const Gallery& gallery, size_t k,
                                               Progress& progress);

}  // namespace truenear::core

#pragma once

#include "search/result.hpp"

namespace truenear::core {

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

}  // namespace truenear::core

#pragma once

#include "search/result.hpp"

namespace truenear::core {

// For all rows if `cursor` is null, or else the next page. The caller holds the lock for reading.
std::unique_ptr<SearchResult> search_neighbors(const Gallery& gallery,
                                               const tn_survey_options& options, size_t k,
                                               tn_pair_cursor* cursor, Progress& progress);

}  // namespace truenear::core

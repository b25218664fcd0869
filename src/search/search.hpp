#pragma once

#include <memory>
#include <vector>

#include "gallery/gallery.hpp"

namespace truenear::core {

// A tn_result together with the memory that it points to.
struct SearchResult : tn_result {
  explicit SearchResult(const Gallery& gallery)
      : tn_result{}, id_output(gallery.rows().id_kind()), label_output(gallery.labels().kind()) {}

  std::vector<uint64_t> offset_storage;
  std::vector<float> score_storage;
  KeyOutput id_output;
  KeyOutput label_output;
};

// The caller holds the gallery's lock for reading.
std::unique_ptr<SearchResult> search_top_k(const Gallery& gallery, const VectorInput& queries,
                                           size_t k, const tn_search_options& options,
                                           Progress& progress);
std::unique_ptr<SearchResult> search_range(const Gallery& gallery, const VectorInput& queries,
                                           float threshold, const tn_search_options& options,
                                           Progress& progress);

}  // namespace truenear::core

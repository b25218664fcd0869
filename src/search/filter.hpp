#pragma once

#include <span>
#include <vector>

#include "gallery/gallery.hpp"

namespace truenear::core {

// The rows that a search may return, as a bit mask for each segment.
class Eligible {
 public:
  Eligible(const Gallery& gallery, const tn_search_options& options);

  [[nodiscard]] size_t count() const { return count_; }
  [[nodiscard]] std::span<const uint64_t> mask(size_t segment) const {
    return masks_.empty() ? rows_.segment(segment).live_mask() : masks_[segment];
  }

 private:
  void mark_ids(const Gallery& gallery, const KeyList& ids, bool eligible);
  void keep_labels(const LabelTable& table, const KeyList& labels);

  const RowStore& rows_;
  std::vector<std::vector<uint64_t>> masks_;  // empty without filters
  size_t count_;
};

}  // namespace truenear::core

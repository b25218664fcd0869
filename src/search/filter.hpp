#pragma once

#include <functional>
#include <span>
#include <vector>

#include "base/scratch.hpp"
#include "search/corpus.hpp"

namespace truenear::core {

// Those that are not null, as in tn_search_options.
struct Filters {
  template <class Options>
  static Filters of(const Options& options, bool only_labelled = false) {
    return {options.only_ids,       options.only_labels, options.exclude_ids,
            options.exclude_labels, options.where,       only_labelled};
  }
  [[nodiscard]] bool has_any() const {
    return only_ids != nullptr || only_labels != nullptr || exclude_ids != nullptr ||
           exclude_labels != nullptr || where != nullptr;
  }
  // Whether they may well leave few rows.
  [[nodiscard]] bool are_selective() const {
    return only_ids != nullptr || only_labels != nullptr || where != nullptr;
  }

  const tn_keys* only_ids = nullptr;
  const tn_keys* only_labels = nullptr;
  const tn_keys* exclude_ids = nullptr;
  const tn_keys* exclude_labels = nullptr;
  const tn_value* where = nullptr;
  bool only_labelled = false;
};

// The rows that a search may return, as a bit mask for each segment.
class Eligible {
 public:
  // With only_labelled, a corpus that has rows but no label is an error.
  Eligible(const Corpus& corpus, const Filters& filters);

  [[nodiscard]] size_t count() const { return count_; }
  [[nodiscard]] std::span<const uint64_t> mask(size_t segment) const {
    return masks_.empty() ? unfiltered(segment) : masks_[segment];
  }
  // A sample: the eligible ones of every `stride`-th run of 32 rows.
  [[nodiscard]] Eligible thinned(size_t stride) const;
  [[nodiscard]] Eligible without(const std::function<bool(Slot)>& is_left_out) const;
  // In the corpus's order.
  [[nodiscard]] std::vector<Slot> slots() const;
  // How many different labels the rows have, counted no further than `enough`.
  [[nodiscard]] size_t count_labels(size_t enough) const;

 private:
  [[nodiscard]] std::span<const uint64_t> unfiltered(size_t segment) const {
    const Segment& holder = corpus_.segment(segment);
    return only_labelled_ ? holder.labelled_mask() : holder.live_mask();
  }
  void recount();

  const Corpus& corpus_;
  bool only_labelled_;
  Scratch<Scratch<uint64_t>> masks_;  // empty without filters
  size_t count_;
};

}  // namespace truenear::core

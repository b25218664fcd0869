#pragma once

#include "identity/tracks.hpp"
#include "search/distinct.hpp"

namespace truenear::core {

// The best labels for queries or tracks. A row that a policy admitted counts only where it meets
// that policy's threshold, or else each would be one more chance for a stranger.
class NamingCollector final : public DistinctCollector {
 public:
  // `spreads` has an entry for each of the sweep's queries, or none.
  NamingCollector(const Corpus& corpus, size_t k, std::optional<float> lowest_grade,
                  std::vector<Spread> spreads);

  // One like this, for some of its queries.
  [[nodiscard]] NamingCollector for_some(std::span<const size_t> queries, size_t k) const;

  [[nodiscard]] size_t least_hits() const override {
    return corpus().annex() != nullptr ? 0 : DistinctCollector::least_hits();
  }
  void start(size_t first, size_t query_count) override;
  void finish(size_t query) override;

 private:
  void keep(size_t query, const Hit& hit) override;
  [[nodiscard]] float own_grade(size_t query, float grade) const {
    return spreads_.empty() ? grade
                            : spreads_[first_ + query].apply(corpus().store().metric(), grade);
  }

  std::optional<float> lowest_own_grade_;
  std::vector<Spread> spreads_;
  size_t first_ = 0;
};

}  // namespace truenear::core

#include "identity/naming_collector.hpp"

namespace truenear::core {
namespace {

// A track's grade is never over its mean's, but for a negative cosine.
std::optional<float> floor_for_means(const Corpus& corpus, std::optional<float> lowest,
                                     bool has_tracks) {
  const bool may_rise =
      has_tracks && corpus.store().metric() == TN_METRIC_COSINE && lowest.value_or(1) <= 0;
  return may_rise ? std::nullopt : lowest;
}

}  // namespace

NamingCollector::NamingCollector(const Corpus& corpus, size_t k, std::optional<float> lowest_grade,
                                 std::vector<Spread> spreads)
    : DistinctCollector(corpus, k, floor_for_means(corpus, lowest_grade, !spreads.empty())),
      lowest_own_grade_(lowest_grade),
      spreads_(std::move(spreads)) {}

NamingCollector NamingCollector::for_some(std::span<const size_t> queries, size_t k) const {
  std::vector<Spread> spreads;
  for (size_t index = 0; !spreads_.empty() && index < queries.size(); ++index)
    spreads.push_back(spreads_[queries[index]]);
  return {corpus(), k, lowest_own_grade_, std::move(spreads)};
}

void NamingCollector::start(size_t first, size_t query_count) {
  DistinctCollector::start(first, query_count);
  first_ = first;
}

void NamingCollector::keep(size_t query, const Hit& hit) {
  if (!corpus().is_provisional(hit.slot) ||
      own_grade(query, hit.grade) >= corpus().lowest_grade_of(hit.slot))
    DistinctCollector::keep(query, hit);
}

void NamingCollector::finish(size_t query) {
  DistinctCollector::finish(query);
  if (spreads_.empty()) return;
  for (Hit& hit : kept(query)) hit.grade = own_grade(query, hit.grade);
  std::erase_if(kept(query),
                [&](const Hit& hit) { return hit.grade < lowest_own_grade_.value_or(-INFINITY); });
}

}  // namespace truenear::core

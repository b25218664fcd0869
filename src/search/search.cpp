#include "search/search.hpp"

#include <algorithm>
#include <cmath>

#include "base/failure.hpp"
#include "search/distinct.hpp"
#include "search/top_k.hpp"

namespace truenear::core {
namespace {

Filters filters_of(const tn_search_options& options) {
  return Filters::of(options, options.distinct != 0);
}

// Gathers what run(sink) finds. `columns` is the number of hits for each query, where that is
// fixed.
template <class Run>
std::unique_ptr<SearchResult> collect(const Corpus& corpus, size_t query_count, size_t columns,
                                      const Run& run) {
  auto result = std::make_unique<SearchResult>(corpus, query_count, columns);
  result->finish(run([&](size_t, std::span<const Hit> hits) { result->append(hits); }));
  return result;
}

std::unique_ptr<SearchResult> collect(const VectorInput& queries, const Eligible& eligible,
                                      Collector&& collector, Progress& progress) {
  const Corpus& corpus = collector.corpus();
  return collect(corpus, queries.size(), collector.depth(), [&](const HitSink& sink) {
    return sweep(Queries::of(queries, corpus.store().threads()), eligible, collector, progress,
                 sink);
  });
}

// One query's hits are never refused: there are no more than the rows.
SweepStats sweep_range(const Corpus& corpus, const Queries& queries, const Eligible& eligible,
                       float threshold, const tn_search_options& options, size_t most_hits,
                       Progress& progress, const HitSink& sink) {
  if (std::isnan(threshold)) fail_input("the threshold is NaN");
  if (queries.count == 1) most_hits = SIZE_MAX;
  const auto run = [&](Collector&& collector) {
    return sweep(queries, eligible, collector, progress, sink);
  };
  if (options.distinct != 0) return run(DistinctRangeCollector(corpus, threshold, most_hits));
  return run(RangeCollector(corpus, threshold, most_hits));
}

}  // namespace

std::unique_ptr<SearchResult> search_top_k(const Gallery& gallery, const VectorInput& queries,
                                           size_t k, const tn_search_options& options,
                                           Progress& progress) {
  require_hits(k);
  const Corpus corpus(gallery, Corpus::Annex::kIncluded);
  const Eligible eligible(corpus, filters_of(options));
  if (options.distinct != 0) {
    return collect(queries, eligible, DistinctCollector(corpus, eligible.count_labels(k)),
                   progress);
  }
  const size_t columns = std::min(k, eligible.count());
  return collect(corpus, queries.size(), columns, [&](const HitSink& sink) {
    return sweep_top_k(corpus, Queries::of(queries, gallery.rows().threads()), eligible, columns,
                       progress, sink);
  });
}

std::unique_ptr<SearchResult> search_range(const Gallery& gallery, const VectorInput& queries,
                                           float threshold, const tn_search_options& options,
                                           Progress& progress) {
  const Corpus corpus(gallery, Corpus::Annex::kIncluded);
  const Eligible eligible(corpus, filters_of(options));
  return collect(corpus, queries.size(), 0, [&](const HitSink& sink) {
    return sweep_range(corpus, Queries::of(queries, gallery.rows().threads()), eligible, threshold,
                       options, TN_MAX_HITS, progress, sink);
  });
}

// The queries go in runs that grow, so that little is wasted on a run that finds too many.
std::unique_ptr<SearchResult> search_range_page(const Gallery& gallery, const VectorInput& queries,
                                                size_t first_query, float threshold,
                                                const tn_search_options& options,
                                                Progress& progress) {
  constexpr size_t kPageHits = size_t{1} << 22;
  const Corpus corpus(gallery, Corpus::Annex::kIncluded);
  const Eligible eligible(corpus, filters_of(options));
  if (first_query > queries.size())
    fail_input("first_query is ", first_query, ", but there are ", queries.size());
  const Queries whole = Queries::of(queries, gallery.rows().threads());
  const Queries all = whole.part(first_query, queries.size() - first_query);
  size_t done = 0;
  size_t hit_count = 0;
  return collect(corpus, 1, 0, [&](const HitSink& sink) {
    const auto count = [&](size_t, std::span<const Hit> hits) {
      sink(done++, hits);
      hit_count += hits.size();
    };
    SweepStats stats;
    size_t run = 32;
    do {
      try {
        stats.add(sweep_range(corpus, all.part(done, std::min(run, all.count - done)), eligible,
                              threshold, options, kPageHits, progress, count));
        run = std::clamp<size_t>(kPageHits / 2 * done / (hit_count + 1), 1, 1024);
      } catch (const TooManyHits&) {
        progress.resume();
        run = 1;
      }
    } while (done < all.count && hit_count < kPageHits / 2);
    return stats;
  });
}

}  // namespace truenear::core

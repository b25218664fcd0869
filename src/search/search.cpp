#include "search/search.hpp"

#include <algorithm>
#include <cmath>

#include "base/failure.hpp"
#include "base/thread_pool.hpp"
#include "search/scan.hpp"

namespace truenear::core {
namespace {

constexpr size_t kSortedHitsPerThread = 4096;

Scorer scorer_for(const RowStore& rows) { return {rows.metric(), rows.dim(), rows.scoring_isa()}; }

void append_batch(const Gallery& gallery, const Scorer& scorer, Collector& collector,
                  size_t query_count, size_t threads, SearchResult& result) {
  size_t hit_count = 0;
  for (size_t query = 0; query < query_count; ++query) {
    if (collector.hits(query).size() < collector.depth()) {
      fail(TN_ERROR_BACKEND, "the back end '", gallery.rows().placement().name,
           "' lost rows in its scan");
    }
    hit_count += collector.hits(query).size();
  }
  parallel_for(query_count, std::min(threads, hit_count / kSortedHitsPerThread),
               [&](size_t query) { collector.finish(query); });
  for (size_t query = 0; query < query_count; ++query) {
    for (const Hit& hit : collector.hits(query)) {
      result.score_storage.push_back(scorer.flip(hit.grade));
      result.id_output.push(gallery.rows().id(hit.slot));
      gallery.labels().write(gallery.rows().label(hit.slot), result.label_output);
    }
    result.offset_storage.push_back(result.score_storage.size());
  }
}

// The collector's depth is the number of hits for each query, where that is fixed.
std::unique_ptr<SearchResult> collect(const Gallery& gallery, const VectorInput& queries,
                                      const Eligible& eligible, const Scorer& scorer,
                                      Collector& collector, Progress& progress) {
  const RowStore& rows = gallery.rows();
  auto result = std::make_unique<SearchResult>(gallery);
  size_t hit_count = 0;
  if (__builtin_mul_overflow(queries.size(), collector.depth(), &hit_count)) throw std::bad_alloc();
  result->score_storage.reserve(hit_count);
  result->id_output.reserve(hit_count);
  result->label_output.reserve(hit_count);
  result->offset_storage.reserve(queries.size() + 1);
  result->offset_storage.push_back(0);

  Scan scan(rows, eligible, scorer, collector, queries.size(), progress);
  const size_t batch_size = scan.batch_size();
  std::vector<float> batch(batch_size * rows.dim());
  const auto load_batch = [&](size_t first) {
    const size_t count = std::min(batch_size, queries.size() - first);
    queries.copy(first, count, batch.data(), rows.threads());
    return count;
  };
  // A bad query near the end should not cost the search of all before it.
  for (size_t first = 0; batch_size < queries.size() && first < queries.size();) {
    first += load_batch(first);
    progress.report(0.0);
  }
  for (size_t first = 0; first < queries.size(); first += batch_size) {
    const size_t count = load_batch(first);
    scan.run(batch.data(), count);
    append_batch(gallery, scorer, collector, count, scan.threads(), *result);
  }

  result->query_count = queries.size();
  result->columns = collector.depth();
  result->offsets = result->offset_storage.data();
  result->scores = result->score_storage.data();
  result->ids = result->id_output.finish();
  result->labels = result->label_output.finish();
  result->rows_scanned = uint64_t{eligible.count()} * queries.size();
  result->rows_rescored = scan.rescored();
  result->threads = scan.threads();
  result->kernel = scan.kernel();
  return result;
}

}  // namespace

std::unique_ptr<SearchResult> search_top_k(const Gallery& gallery, const VectorInput& queries,
                                           size_t k, const tn_search_options& options,
                                           Progress& progress) {
  if (k == 0) fail_input("k is 0; it must be at least 1");
  const Eligible eligible(gallery, options);
  const Scorer scorer = scorer_for(gallery.rows());
  TopKCollector collector(gallery.rows(), scorer, std::min(k, eligible.count()));
  return collect(gallery, queries, eligible, scorer, collector, progress);
}

std::unique_ptr<SearchResult> search_range(const Gallery& gallery, const VectorInput& queries,
                                           float threshold, const tn_search_options& options,
                                           Progress& progress) {
  if (std::isnan(threshold)) fail_input("the threshold is NaN");
  const Eligible eligible(gallery, options);
  const Scorer scorer = scorer_for(gallery.rows());
  RangeCollector collector(gallery.rows(), scorer, threshold);
  return collect(gallery, queries, eligible, scorer, collector, progress);
}

}  // namespace truenear::core

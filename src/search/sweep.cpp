#include "search/sweep.hpp"

#include <algorithm>
#include <cmath>

#include "base/failure.hpp"
#include "base/thread_pool.hpp"
#include "search/scan.hpp"

namespace truenear::core {
namespace {

constexpr size_t kSortedHitsPerThread = 4096;

void finish_batch(Collector& collector, size_t query_count, size_t threads) {
  size_t hit_count = 0;
  for (size_t query = 0; query < query_count; ++query) {
    if (collector.hits(query).size() < collector.least_hits()) {
      fail(TN_ERROR_BACKEND, "the back end '", collector.corpus().store().placement().name,
           "' lost rows in its scan");
    }
    hit_count += collector.hits(query).size();
  }
  parallel_for(query_count, std::min(threads, hit_count / kSortedHitsPerThread),
               [&](size_t query) { collector.finish(query); });
}

}  // namespace

Queries Queries::of(const VectorInput& vectors, const ThreadLimit& threads) {
  return {vectors.size(), [&](size_t first, size_t some, float* packed) {
            vectors.copy(first, some, packed, threads);
          }};
}

Queries Queries::of(const Corpus& corpus, const std::vector<Slot>& slots) {
  return {slots.size(), [&](size_t first, size_t some, float* packed) {
            corpus.copy_rows(std::span(slots).subspan(first, some), packed);
          }};
}

Queries Queries::part(size_t first, size_t part_count) const {
  return {
      part_count,
      [this, first](size_t from, size_t some, float* packed) { load(first + from, some, packed); },
      share_after(first), share_after(first + part_count)};
}

Queries Queries::chosen(std::span<const size_t> indices, size_t dim) const {
  return {indices.size(), [this, indices, dim](size_t first, size_t some, float* packed) {
            for (size_t index = 0; index < some; ++index) {
              load(indices[first + index], 1, packed + index * dim);
            }
          }};
}

double Queries::share_after(size_t done) const {
  return std::lerp(first_share, last_share,
                   static_cast<double>(done) / static_cast<double>(std::max<size_t>(count, 1)));
}

void SweepStats::add(const SweepStats& other) {
  rows_scanned += other.rows_scanned;
  rows_rescored += other.rows_rescored;
  rows_read += other.rows_read;
  rows_held = std::max(rows_held, other.rows_held);
  round_trips += other.round_trips;
  threads = std::max(threads, other.threads);
  if (kernel == nullptr) kernel = other.kernel;
}

SweepStats sweep(const Queries& queries, const Eligible& eligible, Collector& collector,
                 Progress& progress, const HitSink& sink) {
  Scan scan(eligible, collector, queries.count, progress);
  const Corpus& corpus = collector.corpus();
  const size_t batch_size = scan.batch_size();
  Scratch<float> batch(batch_size * corpus.store().dim());
  const auto load_batch = [&](size_t first) {
    const size_t count = std::min(batch_size, queries.count - first);
    queries.load(first, count, batch.data());
    return count;
  };
  // A bad query near the end should not cost the search of all before it.
  for (size_t first = 0; batch_size < queries.count && first < queries.count;) {
    first += load_batch(first);
    progress.report(0.0);
  }
  for (size_t first = 0; first < queries.count; first += batch_size) {
    const size_t count = load_batch(first);
    collector.start(first, count);
    scan.run({.queries = batch.data(),
              .count = count,
              .share_before = queries.share_after(first),
              .share_after = queries.share_after(first + count)});
    finish_batch(collector, count, scan.threads());
    for (size_t query = 0; query < count; ++query) sink(first + query, collector.hits(query));
  }
  return {
      .rows_scanned = uint64_t{eligible.count()} * queries.count,
      .rows_rescored = scan.rescored(),
      .rows_read =
          static_cast<double>(scan.values_read()) / static_cast<double>(corpus.store().dim()),
      .rows_held = static_cast<double>(corpus.slot_count()) * static_cast<double>(queries.count),
      .round_trips = scan.round_trips(),
      .threads = scan.threads(),
      .kernel = scan.kernel()};
}

}  // namespace truenear::core

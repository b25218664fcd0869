#include "search/search.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "base/failure.hpp"
#include "base/sizes.hpp"
#include "search/distinct.hpp"
#include "search/scan.hpp"
#include "search/top_k.hpp"

namespace truenear::core {
namespace {

Filters filters_of(const tn_search_options& options) {
  return {options.only_ids, options.only_labels, options.exclude_ids, options.distinct != 0};
}

void require_hits(size_t k) {
  if (k == 0) fail_input("k is 0; it must be at least 1");
}

// Memory that is promised but not there would get the process killed, and only after all the work.
size_t require_room(size_t query_count, size_t columns) {
  constexpr size_t kHitBytes = sizeof(float) + sizeof(int64_t);
  size_t hits = 0;
  if (__builtin_mul_overflow(query_count, columns, &hits)) throw TooManyHits{};
  if (hits > TN_MAX_HITS &&
      hits > static_cast<size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)) / kHitBytes)
    throw TooManyHits{};
  return hits;
}

// Room for a result that grows, by its rate so far. A few odd queries must not ask for far too
// much.
size_t expected_hits(size_t hits, size_t queries_done, size_t query_count) {
  constexpr size_t kMostGrowth = 8;
  const size_t expected =
      hits / 4 + hits * std::min(divide_up(query_count, queries_done), kMostGrowth);
  return std::max(hits, std::min<size_t>(expected, TN_MAX_HITS));
}

// Gathers what run(sink) finds. `columns` is the number of hits for each query, where that is
// fixed. Where the queries are the rows in `selves`, it finds one more, and each query's own row is
// left out.
template <class Run>
std::unique_ptr<SearchResult> collect(const Corpus& corpus, size_t query_count, size_t columns,
                                      std::span<const Slot> selves, const Run& run) {
  auto result = std::make_unique<SearchResult>(corpus);
  const size_t hit_count = require_room(query_count, columns);
  result->offset_storage.reserve(query_count + 1);
  result->offset_storage.push_back(0);
  result->reserve(corpus, hit_count);

  const auto append = [&](size_t query, std::span<const Hit> hits) {
    const size_t needed = result->score_storage.size() + hits.size();
    if (columns == 0 && needed > TN_MAX_HITS && query != 0) throw TooManyHits{};
    if (columns == 0 && needed > result->score_storage.capacity())
      result->reserve(corpus, expected_hits(needed, query + 1, query_count));
    if (!selves.empty()) {
      const auto own = std::ranges::find(hits.first(columns), selves[query], &Hit::slot);
      const auto before = static_cast<size_t>(own - hits.begin());
      result->append(corpus, hits.first(before));
      hits = hits.subspan(before + 1, columns - before);
    }
    result->append(corpus, hits);
    result->offset_storage.push_back(result->score_storage.size());
  };
  run(HitSink(std::cref(append))).write_to(*result);

  for (const Slot slot : selves) result->query_id_output.push(corpus.id(slot));
  result->query_count = result->offset_storage.size() - 1;
  result->columns = columns;
  result->offsets = result->offset_storage.data();
  result->scores = result->score_storage.data();
  result->ids = result->keys.ids.finish();
  result->labels = result->keys.labels.finish();
  result->provisional = result->provisional_storage.data();
  result->query_ids = result->query_id_output.finish();
  return result;
}

std::unique_ptr<SearchResult> collect(const VectorInput& queries, const Eligible& eligible,
                                      Collector&& collector, Progress& progress) {
  const Corpus& corpus = collector.corpus();
  return collect(corpus, queries.size(), collector.depth(), {}, [&](const HitSink& sink) {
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

void SearchResult::reserve(const Corpus& corpus, size_t hit_count) {
  keys.reserve(hit_count - score_storage.size());
  score_storage.reserve(hit_count);
  if (corpus.annex() != nullptr) provisional_storage.reserve(hit_count + 1);
}

// A column at a time, so that each loop is short and its loads overlap.
void SearchResult::append(const Corpus& corpus, std::span<const Hit> hits) {
  const Scorer scorer = corpus.scorer();
  score_storage.resize(score_storage.size() + hits.size());
  std::ranges::transform(hits, std::span(score_storage).last(hits.size()).begin(),
                         [&](const Hit& hit) { return scorer.flip(hit.grade); });
  for (const Hit& hit : hits) keys.ids.push(corpus.id(hit.slot));
  for (const Hit& hit : hits)
    keys.labels.push(corpus.label_kind() != TN_KEYS_NONE ? corpus.label(hit.slot) : std::nullopt);
  if (corpus.annex() == nullptr) return;
  for (const Hit& hit : hits)
    provisional_storage.push_back(corpus.is_provisional(hit.slot) ? 1 : 0);
}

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
  return collect(corpus, queries.size(), columns, {}, [&](const HitSink& sink) {
    return sweep_top_k(corpus, Queries::of(queries, gallery.rows().threads()), eligible, columns,
                       progress, sink);
  });
}

std::unique_ptr<SearchResult> search_range(const Gallery& gallery, const VectorInput& queries,
                                           float threshold, const tn_search_options& options,
                                           Progress& progress) {
  const Corpus corpus(gallery, Corpus::Annex::kIncluded);
  const Eligible eligible(corpus, filters_of(options));
  return collect(corpus, queries.size(), 0, {}, [&](const HitSink& sink) {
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
  return collect(corpus, 1, 0, {}, [&](const HitSink& sink) {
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

std::unique_ptr<SearchResult> search_neighbors(const Gallery& gallery, size_t k,
                                               Progress& progress) {
  require_hits(k);
  const Corpus corpus(gallery, Corpus::Annex::kLeftOut);
  const Eligible eligible(corpus, {});
  const std::vector<Slot> slots = eligible.slots();
  const size_t columns = slots.empty() ? 0 : std::min(k, slots.size() - 1);
  return collect(corpus, slots.size(), columns, slots, [&](const HitSink& sink) {
    // Where a segment's rows come out of order, their hits are held until all have had their turn.
    const std::vector<Slot> turns = slots_by_neighbourhood(corpus, eligible, progress);
    const size_t depth = columns + 1;
    std::vector<Hit> held;
    size_t next = 0;
    const auto hold = [&](size_t turn, std::span<const Hit> hits) {
      if (next == turn && turns[turn] == slots[turn]) return sink(next++, hits);
      const auto rank_of = [&](Slot slot) {
        return static_cast<size_t>(std::ranges::lower_bound(slots, slot) - slots.begin()) - next;
      };
      const size_t waiting = rank_of({turns[turn].segment + 1, 0});
      held.resize(waiting * depth);
      std::ranges::copy(hits, &held[rank_of(turns[turn]) * depth]);
      if (turn + 1 < next + waiting) return;
      for (size_t rank = 0; rank < waiting; ++rank)
        sink(next++, std::span(held).subspan(rank * depth, depth));
    };
    return sweep_top_k(corpus, Queries::of(corpus, turns), eligible, depth, progress, hold);
  });
}

}  // namespace truenear::core

// For a large k, raising a cutoff takes k rescored rows each time. So the cutoff is guessed first,
// from a sample and on the low side. A query that then finds k rows above its guess has the true
// answer; one that does not is searched again without it.
#include "search/top_k.hpp"

#include <algorithm>
#include <cmath>

namespace truenear::core {
namespace {

constexpr size_t kSampleStride = 24;
// Bounds the hits that wait for their batch's second searches.
constexpr size_t kMostHeldHits = size_t{1} << 20;

// The sample's rank that fewer than k rows beat about once in 500 times, if rows are unsorted.
size_t rank_in_sample(size_t k, const Eligible& sample, const Eligible& eligible) {
  const double expected =
      static_cast<double>(k * sample.count()) / static_cast<double>(eligible.count());
  return static_cast<size_t>(expected + 2.7 * std::sqrt(expected)) + 3;
}

// A layout scatters the sample over all its panels, and suggests good rows by itself.
bool is_mostly_laid_out(const Corpus& corpus) {
  size_t rows = 0;
  for (size_t index = 0; index < corpus.segment_count(); ++index)
    rows += corpus.segment(index).laid_out_rows();
  return 2 * rows > corpus.slot_count();
}

class GuessingCollector final : public TopKCollector {
 public:
  GuessingCollector(const Corpus& corpus, size_t k, std::span<const float> guesses)
      : TopKCollector(corpus, k), guesses_(guesses) {}

  [[nodiscard]] size_t least_hits() const override { return 0; }
  [[nodiscard]] bool has_settled_cutoffs() const override { return true; }

  void start(size_t first, size_t query_count) override {
    TopKCollector::start(first, query_count);
    first_ = first;
    for (size_t query = 0; query < query_count; ++query)
      require_grade(query, guesses_[first + query]);
  }

 private:
  void keep(size_t query, const Hit& hit) override {
    if (hit.grade >= guesses_[first_ + query]) TopKCollector::keep(query, hit);
  }

  std::span<const float> guesses_;
  size_t first_ = 0;
};

}  // namespace

SweepStats sweep_top_k(const Corpus& corpus, const Queries& queries, const Eligible& eligible,
                       size_t k, Progress& progress, const HitSink& sink) {
  const auto search = [&](const Queries& some, const Eligible& rows, size_t depth,
                          const HitSink& to) {
    TopKCollector collector(corpus, depth);
    return sweep(some, rows, collector, progress, to);
  };
  // A device would pay for the sample with a round trip, and scan all its rows regardless.
  if (k < kLeastBulkDepth || eligible.count() / 16 < k || queries.count == 0 ||
      corpus.store().session().work_shape().callers != 0 || is_mostly_laid_out(corpus)) {
    return search(queries, eligible, k, sink);
  }
  const Eligible sample = eligible.thinned(kSampleStride);
  const size_t rank = rank_in_sample(k, sample, eligible);
  if (rank > sample.count()) return search(queries, eligible, k, sink);

  Scratch<float> guesses(queries.count);
  SweepStats stats = search(queries.unmetered(), sample, rank,
                            [&](size_t query, auto hits) { guesses[query] = hits.back().grade; });
  const size_t step = std::max<size_t>(1, kMostHeldHits / k);
  Scratch<Hit> held(std::min(step, queries.count) * k);
  for (size_t first = 0; first < queries.count; first += step) {
    const Queries part = queries.part(first, std::min(step, queries.count - first));
    Scratch<size_t> misled;
    GuessingCollector collector(corpus, k, std::span(guesses).subspan(first));
    stats.add(sweep(part, eligible, collector, progress, [&](size_t query, auto hits) {
      std::copy(hits.begin(), hits.end(), &held[query * k]);
      if (hits.size() < k) misled.push_back(query);
    }));
    stats.add(search(part.chosen(misled, corpus.store().dim()).unmetered(), eligible, k,
                     [&](size_t index, auto hits) {
                       std::copy(hits.begin(), hits.end(), &held[misled[index] * k]);
                     }));
    for (size_t query = 0; query < part.count; ++query) {
      sink(first + query, std::span(held).subspan(query * k, k));
    }
  }
  stats.rows_scanned = uint64_t{eligible.count()} * queries.count;
  return stats;
}

}  // namespace truenear::core

// Collectors keep the exactly scored rows that a search wants, and know nothing of scanning.
#pragma once

#include <array>
#include <atomic>
#include <limits>
#include <mutex>
#include <optional>

#include "base/scratch.hpp"
#include "base/spin.hpp"
#include "search/corpus.hpp"
#include "search/score.hpp"

namespace truenear::core {

struct Hit {
  float grade;
  Slot slot;
  uint32_t group = 0;  // set by a collector that keeps one hit for each group
};

// The order of results: by score, then by id.
struct BetterHit {
  const Corpus* corpus;

  bool operator()(const Hit& left, const Hit& right) const {
    if (left.grade != right.grade) return left.grade > right.grade;
    return corpus->id(left.slot) < corpus->id(right.slot);
  }
};

inline constexpr double kUnreachable = std::numeric_limits<double>::infinity();

// Gathers hits for one batch of queries, from any number of threads.
class Collector {
 public:
  virtual ~Collector() = default;
  Collector(const Collector&) = delete;
  Collector& operator=(const Collector&) = delete;

  [[nodiscard]] const Corpus& corpus() const { return *better_.corpus; }
  [[nodiscard]] const Scorer& scorer() const { return scorer_; }
  // How many good hits it takes to raise a cutoff; 0 if cutoffs never move.
  [[nodiscard]] size_t depth() const { return depth_; }

  // Whether each cutoff starts at or near where it will end.
  [[nodiscard]] virtual bool has_settled_cutoffs() const { return depth_ == 0; }

  // Fewer hits than this mean that the back end lost rows.
  [[nodiscard]] virtual size_t least_hits() const { return depth_; }

  // No row of lower merit is wanted. It only ever rises, so a stale value is safe.
  [[nodiscard]] double cutoff(size_t query) const {
    return queries_[query].cutoff.load(std::memory_order_relaxed);
  }
  // The same for one row, where more is known. With groups, it is one for all rows of a group, or
  // else kUnreachable.
  [[nodiscard]] virtual double row_cutoff(size_t query, Slot /*slot*/) { return cutoff(query); }

  // Whether any `depth` rows would do to fill a query's places, so that a back end may count them.
  [[nodiscard]] virtual bool takes_any_row() const { return !has_groups(); }
  // Whether the rows of a group compete for one place, so that `depth` counts groups.
  [[nodiscard]] virtual bool has_groups() const { return false; }
  [[nodiscard]] virtual uint32_t group_of(size_t /*query*/, Slot /*slot*/) const { return 0; }
  // A bit for each of some rows' label numbers that is of the group.
  using Labels = std::array<LabelCode, 32>;
  [[nodiscard]] virtual uint32_t members(size_t /*query*/, uint32_t /*group*/,
                                         const Labels& /*labels*/) const {
    return 0;
  }

  // Returns a hit that any later one must beat, if there is one yet. That spares a caller the lock
  // for ties, which no cutoff can rule out.
  std::optional<Hit> offer(size_t query, const Hit& hit) {
    const std::lock_guard guard(lock(query));
    keep(query, hit);
    return queries_[query].to_beat;
  }
  [[nodiscard]] const BetterHit& better() const { return better_; }

  // After some offers, for a collector that does not raise the cutoff at each.
  virtual void raise_cutoff(size_t /*query*/) {}

  // Forgets the last batch. The new one starts at query `first` of the call.
  virtual void start(size_t first, size_t query_count);
  // Once the scan is over: sorts the query's hits, best first.
  virtual void finish(size_t query);
  [[nodiscard]] const Scratch<Hit>& hits(size_t query) const { return queries_[query].hits; }

 protected:
  Collector(const Corpus& corpus, size_t depth)
      : better_{&corpus}, scorer_(corpus.scorer()), depth_(depth) {}

  // Runs under the query's lock.
  virtual void keep(size_t query, const Hit& hit) = 0;

  SpinLock& lock(size_t query) { return queries_[query].lock; }
  Scratch<Hit>& kept(size_t query) { return queries_[query].hits; }
  void set_cutoff(size_t query, double merit) {
    queries_[query].cutoff.store(merit, std::memory_order_relaxed);
  }
  [[nodiscard]] bool has_hit_to_beat(size_t query) const {
    return queries_[query].to_beat.has_value();
  }
  void require_grade(size_t query, float grade) { set_cutoff(query, scorer_.cutoff_for(grade)); }
  void require_better_than(size_t query, const Hit& hit) {
    queries_[query].to_beat = hit;
    require_grade(query, hit.grade);
  }

 private:
  struct alignas(64) QueryState {
    std::atomic<double> cutoff{-kUnreachable};
    SpinLock lock;
    Scratch<Hit> hits;
    std::optional<Hit> to_beat;
  };

  BetterHit better_;
  Scorer scorer_;
  size_t depth_;
  Scratch<QueryState> queries_;
};

// From this depth on, raising a cutoff takes so many rows that it is done seldom, and in bulk.
inline constexpr size_t kLeastBulkDepth = 64;

class TopKCollector : public Collector {
 public:
  TopKCollector(const Corpus& corpus, size_t k) : Collector(corpus, k) {}

  void raise_cutoff(size_t query) override;
  void finish(size_t query) override;

 protected:
  void keep(size_t query, const Hit& hit) override;

 private:
  void trim(size_t query);
};

// Thrown where a result passes its limit. It is no Failure, since no back end is to blame.
struct TooManyHits {};

class RangeCollector : public Collector {
 public:
  // It throws TooManyHits soon after it has held `most_hits`, over all its batches.
  RangeCollector(const Corpus& corpus, float threshold, size_t most_hits = SIZE_MAX)
      : Collector(corpus, 0), lowest_grade_(scorer().flip(threshold)), most_hits_(most_hits) {}

  void start(size_t first, size_t query_count) override;

 protected:
  void keep(size_t query, const Hit& hit) override;

 private:
  float lowest_grade_;
  size_t most_hits_;
  size_t query_count_ = 0;
  size_t earlier_hits_ = 0;
  std::atomic<size_t> counted_hits_{0};  // of the batch
};

}  // namespace truenear::core

// Collectors keep the exactly scored rows that a search wants, and know nothing of scanning.
#pragma once

#include <atomic>
#include <limits>
#include <mutex>
#include <vector>

#include "base/spin.hpp"
#include "gallery/row_store.hpp"
#include "search/score.hpp"

namespace truenear::core {

struct Hit {
  float grade;
  Slot slot;
};

// The order of results: by score, then by id.
struct BetterHit {
  const RowStore* rows;

  bool operator()(const Hit& left, const Hit& right) const {
    if (left.grade != right.grade) return left.grade > right.grade;
    return rows->id(left.slot) < rows->id(right.slot);
  }
};

// Gathers hits for one batch of queries, from any number of threads.
class Collector {
 public:
  virtual ~Collector() = default;
  Collector(const Collector&) = delete;
  Collector& operator=(const Collector&) = delete;

  // How many good hits it takes to raise a cutoff; 0 if cutoffs never move.
  [[nodiscard]] size_t depth() const { return depth_; }

  // No row of lower merit is wanted. It only ever rises, so a stale value is safe.
  [[nodiscard]] double cutoff(size_t query) const {
    return queries_[query].cutoff.load(std::memory_order_relaxed);
  }

  void offer(size_t query, const Hit& hit) {
    const std::lock_guard guard(queries_[query].lock);
    keep(query, hit);
  }

  // Forgets the last batch.
  virtual void start(size_t query_count);
  // Once the scan is over: sorts the query's hits, best first.
  virtual void finish(size_t query);
  [[nodiscard]] const std::vector<Hit>& hits(size_t query) const { return queries_[query].hits; }

 protected:
  Collector(const RowStore& rows, const Scorer& scorer, size_t depth)
      : better_{&rows}, scorer_(scorer), depth_(depth) {}

  // Runs under the query's lock.
  virtual void keep(size_t query, const Hit& hit) = 0;

  [[nodiscard]] const BetterHit& better() const { return better_; }
  std::vector<Hit>& kept(size_t query) { return queries_[query].hits; }
  void require_grade(size_t query, float grade) {
    queries_[query].cutoff.store(scorer_.cutoff_for(grade), std::memory_order_relaxed);
  }

 private:
  struct alignas(64) QueryState {
    std::atomic<double> cutoff{-std::numeric_limits<double>::infinity()};
    SpinLock lock;
    std::vector<Hit> hits;
  };

  BetterHit better_;
  Scorer scorer_;
  size_t depth_;
  std::vector<QueryState> queries_;
};

class TopKCollector final : public Collector {
 public:
  TopKCollector(const RowStore& rows, const Scorer& scorer, size_t k)
      : Collector(rows, scorer, k) {}

 private:
  void keep(size_t query, const Hit& hit) override;
};

class RangeCollector final : public Collector {
 public:
  RangeCollector(const RowStore& rows, const Scorer& scorer, float threshold)
      : Collector(rows, scorer, 0), lowest_grade_(scorer.flip(threshold)) {}

  void start(size_t query_count) override;

 private:
  void keep(size_t query, const Hit& hit) override;

  float lowest_grade_;
};

}  // namespace truenear::core

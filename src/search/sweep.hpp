// Runs any number of queries through a collector, a batch at a time.
#pragma once

#include <algorithm>
#include <functional>
#include <span>

#include "search/collector.hpp"
#include "search/filter.hpp"

namespace truenear::core {

struct Queries {
  // A caller's vectors, and some of the corpus's own rows. Both must outlive the result.
  static Queries of(const VectorInput& vectors, const ThreadLimit& threads);
  static Queries of(const Corpus& corpus, const std::vector<Slot>& slots);

  // Some of these, which must outlive the result, as must `indices`.
  [[nodiscard]] Queries part(size_t first, size_t part_count) const;
  [[nodiscard]] Queries chosen(std::span<const size_t> indices, size_t dim) const;
  // The same, for a sweep that counts for nothing in the call's progress.
  [[nodiscard]] Queries unmetered() const { return {count, load, 0, 0}; }
  [[nodiscard]] double share_after(size_t done) const;

  size_t count;
  std::function<void(size_t first, size_t count, float* packed)> load;
  double first_share = 0;  // of the whole call, before and after these
  double last_share = 1;
};

struct SweepStats {
  uint64_t rows_scanned = 0;
  uint64_t rows_rescored = 0;
  double rows_read = 0;  // the codes that were read, in whole rows
  double rows_held = 0;  // all the rows, times the queries
  uint64_t round_trips = 0;
  size_t threads = 0;
  const char* kernel = nullptr;

  void add(const SweepStats& other);
  template <class Output>
  void write_to(Output& output) const {
    output.rows_scanned = rows_scanned;
    output.rows_rescored = rows_rescored;
    output.round_trips = round_trips;
    output.threads = threads;
    output.kernel = kernel;
    output.codes_read = rows_held != 0 ? std::min(1.0, rows_read / rows_held) : 0;
  }
};

// Gets each query's hits, best first, in the order of the queries and on the calling thread.
using HitSink = std::function<void(size_t query, std::span<const Hit> hits)>;

// Fails if a query ends with fewer than the collector's least_hits().
SweepStats sweep(const Queries& queries, const Eligible& eligible, Collector& collector,
                 Progress& progress, const HitSink& sink);

}  // namespace truenear::core

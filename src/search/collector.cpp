#include "search/collector.hpp"

#include <algorithm>
#include <bit>

#include "base/radix_sort.hpp"
#include "search/best_last.hpp"

namespace truenear::core {
namespace {

// Rises as the grade falls. Adding 0 makes the two zeros one.
uint32_t rank_of(const Hit& hit) {
  const auto bits = std::bit_cast<uint32_t>(hit.grade + 0.0F);
  return hit.grade < 0 ? bits : bits ^ uint32_t { INT32_MAX };
}

// Two passes over the ranks' leading bits leave only a few short runs to be sorted in full.
void sort_many(Scratch<Hit>& hits, const BetterHit& better) {
  uint32_t lowest = UINT32_MAX;
  uint32_t highest = 0;
  for (const Hit& hit : hits) {
    lowest = std::min(lowest, rank_of(hit));
    highest = std::max(highest, rank_of(hit));
  }
  const auto bits = static_cast<size_t>(std::bit_width(highest - lowest));
  const size_t dropped = bits - std::min(bits, 2 * digit_bits_for(hits.size()));
  const auto key = [=](const Hit& hit) { return (rank_of(hit) - lowest) >> dropped; };
  Scratch<Hit> spare;
  sort_by_digits(hits, spare, key, 0, bits - dropped);
  const auto ties = [&](const Hit& one, const Hit& other) { return key(one) == key(other); };
  for (auto first = hits.begin();
       (first = std::adjacent_find(first, hits.end(), ties)) != hits.end();) {
    const auto end =
        std::find_if_not(first, hits.end(), [&](const Hit& hit) { return ties(hit, *first); });
    std::sort(first, end, better);
    first = end;
  }
}

}  // namespace

void Collector::start(size_t /*first*/, size_t query_count) {
  Scratch<QueryState>(query_count).swap(queries_);  // libc++ assigns only what can be moved
  // Here, so that the thread that frees the room is the one that took it.
  for (QueryState& query : queries_) query.hits.reserve(depth_ + depth_ / 4 + 1);
}

void Collector::finish(size_t query) {
  Scratch<Hit>& hits = kept(query);
  if (hits.size() < kLeastBulkDepth) return std::sort(hits.begin(), hits.end(), better_);
  sort_many(hits, better_);
}

void TopKCollector::trim(size_t query) {
  Scratch<Hit>& hits = kept(query);
  const size_t best = move_best_last(
      std::span(hits), depth(), [](const Hit& hit) { return hit.grade; },
      [&](const Hit& one, const Hit& other) { return better()(other, one); });
  hits.erase(hits.begin(), hits.end() - static_cast<ptrdiff_t>(best));
  require_better_than(query, *std::max_element(hits.begin(), hits.end(), better()));
}

void TopKCollector::raise_cutoff(size_t query) {
  if (depth() < kLeastBulkDepth) return;
  const std::lock_guard guard(lock(query));
  if (kept(query).size() >= depth() + (has_hit_to_beat(query) ? depth() / 8 : 0)) trim(query);
}

void TopKCollector::finish(size_t query) {
  Collector::finish(query);
  if (kept(query).size() > depth()) kept(query).resize(depth());
}

// A few hits become a heap, with the worst on top, once there are k of them. Many are trimmed now
// and then.
void TopKCollector::keep(size_t query, const Hit& hit) {
  Scratch<Hit>& heap = kept(query);
  if (depth() >= kLeastBulkDepth) {
    heap.push_back(hit);
    if (heap.size() == 2 * depth()) trim(query);
    return;
  }
  if (heap.size() < depth()) {
    heap.push_back(hit);
    if (heap.size() < depth()) return;
    std::make_heap(heap.begin(), heap.end(), better());
  } else {
    if (!better()(hit, heap.front())) return;
    std::pop_heap(heap.begin(), heap.end(), better());
    heap.back() = hit;
    std::push_heap(heap.begin(), heap.end(), better());
  }
  require_better_than(query, heap.front());
}

void RangeCollector::start(size_t first, size_t query_count) {
  for (size_t query = 0; most_hits_ != SIZE_MAX && query < query_count_; ++query)
    earlier_hits_ += hits(query).size();
  query_count_ = query_count;
  counted_hits_ = 0;
  Collector::start(first, query_count);
  for (size_t query = 0; query < query_count; ++query) require_grade(query, lowest_grade_);
}

void RangeCollector::keep(size_t query, const Hit& hit) {
  if (hit.grade < lowest_grade_) return;
  // A batch has more lists than the hardware follows.
  __builtin_prefetch(&kept(query).emplace_back(hit) + 1, 1);
  constexpr size_t kStep = 1024;  // so that threads seldom meet at the counter
  if (kept(query).size() % kStep == 0 && earlier_hits_ + (counted_hits_ += kStep) > most_hits_)
    throw TooManyHits{};
}

}  // namespace truenear::core

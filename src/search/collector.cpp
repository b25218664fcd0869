#include "search/collector.hpp"

#include <algorithm>
#include <bit>

#include "base/radix_sort.hpp"

namespace truenear::core {
namespace {

// Rises as the grade falls. Adding 0 makes the two zeros one.
uint64_t rank_of(const Hit& hit) {
  const auto bits = std::bit_cast<uint32_t>(hit.grade + 0.0F);
  return hit.grade < 0 ? bits : bits ^ uint32_t { INT32_MAX };
}

}  // namespace

void Collector::start(size_t /*first*/, size_t query_count) {
  queries_ = Scratch<QueryState>(query_count);
  // Here, so that the thread that frees the room is the one that took it.
  for (QueryState& query : queries_) query.hits.reserve(depth_ + depth_ / 4 + 1);
}

void Collector::finish(size_t query) {
  Scratch<Hit>& hits = kept(query);
  if (hits.size() < kLeastBulkDepth) return std::sort(hits.begin(), hits.end(), better_);
  Scratch<Hit> spare;
  radix_sort(hits, spare, [](const Hit& hit) { return rank_of(hit); });
  const auto ties = [](const Hit& one, const Hit& other) { return one.grade == other.grade; };
  for (auto first = hits.begin();
       (first = std::adjacent_find(first, hits.end(), ties)) != hits.end();) {
    const auto end =
        std::find_if_not(first, hits.end(), [&](const Hit& hit) { return ties(hit, *first); });
    std::sort(first, end, better_);
    first = end;
  }
}

void TopKCollector::trim(size_t query) {
  Collector::finish(query);
  Scratch<Hit>& hits = kept(query);
  if (hits.size() < depth() || depth() == 0) return;
  hits.resize(depth());
  require_better_than(query, hits.back());
}

void TopKCollector::raise_cutoff(size_t query) {
  if (depth() < kLeastBulkDepth) return;
  const std::lock_guard guard(lock(query));
  if (kept(query).size() >= depth() + (has_hit_to_beat(query) ? depth() / 8 : 0)) trim(query);
}

void TopKCollector::finish(size_t query) { trim(query); }

// A few hits become a heap, with the worst on top, once there are k of them. Many are sorted now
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
  Collector::start(first, query_count);
  for (size_t query = 0; query < query_count; ++query) require_grade(query, lowest_grade_);
}

void RangeCollector::keep(size_t query, const Hit& hit) {
  if (hit.grade < lowest_grade_) return;
  // A batch has more lists than the hardware follows.
  __builtin_prefetch(&kept(query).emplace_back(hit) + 1, 1);
}

}  // namespace truenear::core

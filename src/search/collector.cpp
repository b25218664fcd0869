#include "search/collector.hpp"

#include <algorithm>

namespace truenear::core {

void Collector::start(size_t /*first*/, size_t query_count) {
  queries_ = std::vector<QueryState>(query_count);
}

void Collector::finish(size_t query) { std::sort(kept(query).begin(), kept(query).end(), better_); }

// The hits become a heap, with the worst on top, once there are k of them.
void TopKCollector::keep(size_t query, const Hit& hit) {
  std::vector<Hit>& heap = kept(query);
  if (heap.size() < depth()) {
    heap.reserve(depth());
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
  if (hit.grade >= lowest_grade_) kept(query).push_back(hit);
}

}  // namespace truenear::core

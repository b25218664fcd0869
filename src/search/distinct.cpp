#include "search/distinct.hpp"

#include <algorithm>
#include <unordered_set>

namespace truenear::core {
namespace {

constexpr size_t kMostUnindexedGroups = 64;

}  // namespace

void DistinctCollector::start(size_t first, size_t query_count) {
  Collector::start(first, query_count);
  groups_ = Scratch<Groups>(query_count);
  for (size_t query = 0; lowest_grade_ && query < query_count; ++query)
    require_grade(query, *lowest_grade_);
  if (depth() <= kMostUnindexedGroups) return;
  for (Groups& groups : groups_) {
    groups.places = std::make_unique<std::unordered_map<uint32_t, size_t>>();
  }
}

Hit* DistinctCollector::find(size_t query, uint32_t group) {
  Scratch<Hit>& hits = kept(query);
  if (const auto& places = groups_[query].places) {
    const auto place = places->find(group);
    return place != places->end() ? &hits[place->second] : nullptr;
  }
  const auto found =
      std::find_if(hits.begin(), hits.end(), [&](const Hit& hit) { return hit.group == group; });
  return found != hits.end() ? &*found : nullptr;
}

uint32_t DistinctCollector::members(size_t /*query*/, uint32_t group, const Labels& labels) const {
  // From a table, the bits need no shift that varies by lane, and so the loop vectorises.
  static constexpr Labels kBits = [] {
    Labels bits{};
    for (size_t row = 0; row < bits.size(); ++row) bits[row] = 1U << row;
    return bits;
  }();
  uint32_t rows = 0;
  for (size_t row = 0; row < labels.size(); ++row)
    rows |= kBits[row] & -static_cast<uint32_t>(labels[row] == group);
  return rows;
}

double DistinctCollector::row_cutoff(size_t query, Slot slot) {
  const uint32_t group = group_of(query, slot);
  const std::lock_guard guard(lock(query));
  const Hit* best = find(query, group);
  return best != nullptr ? std::max(cutoff(query), scorer().cutoff_for(best->grade))
                         : cutoff(query);
}

void DistinctCollector::keep(size_t query, const Hit& hit) {
  if (lowest_grade_ && hit.grade < *lowest_grade_) return;
  const Hit grouped{hit.grade, hit.slot, group_of(query, hit.slot)};
  Scratch<Hit>& hits = kept(query);
  Groups& groups = groups_[query];
  if (Hit* best = find(query, grouped.group)) {
    if (!better()(grouped, *best)) return;
    *best = grouped;
  } else {
    hits.push_back(grouped);
    if (groups.places) groups.places->emplace(grouped.group, hits.size() - 1);
  }
  // Trimming takes O(k), so a large k waits for a sixteenth as many changes.
  if (++groups.changes > depth() / 16 && hits.size() >= depth()) trim(query);
}

void DistinctCollector::trim(size_t query) {
  Scratch<Hit>& hits = kept(query);
  Groups& groups = groups_[query];
  groups.changes = 0;
  if (!groups.places) {
    auto worst = std::max_element(hits.begin(), hits.end(), better());
    while (hits.size() > depth()) {
      *worst = hits.back();
      hits.pop_back();
      worst = std::max_element(hits.begin(), hits.end(), better());
    }
    require_better_than(query, *worst);
    return;
  }
  std::nth_element(hits.begin(), hits.begin() + static_cast<ptrdiff_t>(depth() - 1), hits.end(),
                   better());
  for (; hits.size() > depth(); hits.pop_back()) groups.places->erase(hits.back().group);
  for (size_t place = 0; place < hits.size(); ++place) (*groups.places)[hits[place].group] = place;
  require_better_than(query, hits.back());
}

void DistinctCollector::finish(size_t query) {
  Collector::finish(query);
  if (kept(query).size() > depth()) kept(query).resize(depth());
}

void DistinctRangeCollector::finish(size_t query) {
  RangeCollector::finish(query);
  std::unordered_set<LabelCode> seen;
  Scratch<Hit>& hits = kept(query);
  size_t count = 0;
  for (const Hit& hit : hits) {
    if (seen.insert(corpus().label_number(hit.slot)).second) hits[count++] = hit;
  }
  hits.resize(count);
}

}  // namespace truenear::core

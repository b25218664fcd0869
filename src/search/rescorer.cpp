#include "search/rescorer.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <utility>

#include "base/sizes.hpp"

namespace truenear::core {
namespace {

constexpr size_t kValuesPerPoll = size_t{1} << 20;
constexpr size_t kValuesAhead = 1024;
constexpr size_t kMostRowsAhead = 8;

// Enough to hide the wait for memory; the hardware follows a longer row by itself.
void prefetch_row(const float* row, size_t dim) {
  constexpr size_t kFloatsPerLine = 16;
  const size_t values = std::min<size_t>(dim, 1024);
  for (size_t offset = 0; offset < values; offset += kFloatsPerLine) {
    __builtin_prefetch(row + offset);
  }
}

}  // namespace

Rescorer::Rescorer(Collector& collector, const float* queries, size_t first_query,
                   size_t query_count)
    : corpus_(collector.corpus()),
      scorer_(collector.scorer()),
      collector_(collector),
      queries_(queries),
      first_query_(first_query),
      review_interval_(std::max<size_t>(32, 8 * collector.depth())),
      has_groups_(collector.has_groups()),
      cutoffs_(query_count),
      backlogs_(query_count, {.review_at = review_interval_}) {}

void Rescorer::refresh_cutoffs() {
  for (size_t query = 0; query < cutoffs_.size(); ++query) cutoffs_[query] = cutoff(query);
}

void Rescorer::add(size_t query, Slot slot, double bound, float excess) {
  cutoffs_[query] = cutoff(query);
  if (bound < cutoffs_[query]) return;
  Backlog& backlog = backlogs_[query];
  if (has_groups_ && bound < backlog.group_cutoff &&
      collector_.group_of(first_query_ + query, slot) == backlog.group) {
    return;
  }
  if (backlog.candidates.capacity() == 0) backlog.candidates.reserve(128);
  backlog.candidates.push_back({bound, slot});
  if (bound - excess >= cutoffs_[query] && collector_.depth() != 0) {
    ++backlog.promising;
    if (!backlog.is_listed) promising_queries_.push_back(static_cast<uint32_t>(query));
    backlog.is_listed = true;
  }
  if (backlog.candidates.size() >= backlog.review_at) review(query, collector_.depth());
}

void Rescorer::raise_cutoffs() {
  const size_t depth = collector_.depth();
  // A review takes as long as its backlog is, and all the rows of a leading group look promising.
  const size_t entries_paid_by_each = has_groups_ ? 2 : 16;
  for (const uint32_t query : promising_queries_) {
    Backlog& backlog = backlogs_[query];
    backlog.is_listed = false;
    const size_t enough = cutoff(query) == -kUnreachable ? depth : divide_up(depth, 16);
    if (backlog.promising >= enough &&
        backlog.promising * entries_paid_by_each >= backlog.candidates.size()) {
      review(query, std::min(backlog.promising, depth));
    }
  }
  promising_queries_.clear();
}

void Rescorer::review(size_t query, size_t most_rescored) {
  Backlog& backlog = backlogs_[query];
  const size_t depth = collector_.depth();
  // Waiting gains nothing where the cutoff is fixed, or where it separates too little.
  const bool has_no_bounds = backlog.candidates.front().bound == kUnreachable &&
                             backlog.candidates.back().bound == kUnreachable;
  if (depth == 0 || backlog.is_flooded || has_no_bounds) {
    rescore_last(query, backlog.candidates.size());
  } else {
    rescore_most_promising(query, most_rescored);
    if (has_groups_) drop_outdone(query);
    drop_hopeless(query);
    if (backlog.candidates.size() + review_interval_ > backlog_limit(depth)) {
      const double lowest = cutoff(query);
      rescore_last(query, move_best_last(backlog.candidates, backlog.candidates.size() / 2));
      backlog.is_flooded = cutoff(query) == lowest;
      drop_hopeless(query);
    }
  }
  // A backlog that does not shrink is looked at ever less often, so that each entry costs O(1).
  const size_t size = backlog.candidates.size();
  backlog.promising = 0;
  backlog.review_at = std::min(size + std::max(size, review_interval_), backlog_limit(depth));
  cutoffs_[query] = cutoff(query);
}

uint64_t Rescorer::finish(const std::function<void()>& poll) {
  const size_t rows_per_poll = 1 + kValuesPerPoll / corpus_.store().dim();
  for (size_t query = 0; query < backlogs_.size(); ++query) {
    drop_hopeless(query);
    if (has_groups_) {
      rescore_most_promising(query, collector_.depth());
      drop_hopeless(query);
      move_champions_last(query);
    } else {
      move_best_last(backlogs_[query].candidates, collector_.depth());
    }
    while (!backlogs_[query].candidates.empty()) {
      rescore_last(query, rows_per_poll);
      poll();
    }
    backlogs_[query].promising = 0;
  }
  return std::exchange(rescored_, 0);
}

// Drops those that are under the cutoff of one candidate's group. If a group owns most of them, it
// is likely that one.
void Rescorer::drop_outdone(size_t query) {
  Backlog& backlog = backlogs_[query];
  if (backlog.candidates.empty()) return;
  const Slot some = backlog.candidates[backlog.candidates.size() / 2].slot;
  const double own_cutoff = collector_.row_cutoff(first_query_ + query, some);
  if (own_cutoff == kUnreachable || own_cutoff <= cutoff(query)) return;
  backlog.group = collector_.group_of(first_query_ + query, some);
  backlog.group_cutoff = own_cutoff;
  std::erase_if(backlog.candidates, [&](const Candidate& candidate) {
    return candidate.bound < own_cutoff &&
           collector_.group_of(first_query_ + query, candidate.slot) == backlog.group;
  });
}

void Rescorer::drop_hopeless(size_t query) {
  // Branch-free, since about half of the entries go.
  std::vector<Candidate>& candidates = backlogs_[query].candidates;
  const double lowest = cutoff(query);
  size_t kept = 0;
  for (const Candidate candidate : candidates) {
    candidates[kept] = candidate;
    kept += static_cast<size_t>(candidate.bound >= lowest);
  }
  candidates.resize(kept);
}

void Rescorer::rescore_most_promising(size_t query, size_t count) {
  std::span<Candidate> candidates = backlogs_[query].candidates;
  if (has_groups_) candidates = candidates.last(move_champions_last(query));
  rescore_last(query, move_best_last(candidates, count));
}

// Moves the highest bound of each group to the end, and returns how many groups there are.
size_t Rescorer::move_champions_last(size_t query) {
  std::vector<Candidate>& candidates = backlogs_[query].candidates;
  champions_.assign(std::bit_ceil(2 * candidates.size()), {});
  const size_t wrap = champions_.size() - 1;
  uint32_t count = 0;
  for (size_t index = candidates.size(); index-- > 0;) {
    const uint32_t group = collector_.group_of(first_query_ + query, candidates[index].slot);
    size_t cell = (uint64_t{group} * 0x9E3779B97F4A7C15U) >> 32U & wrap;
    while (champions_[cell].place != 0 && champions_[cell].group != group) cell = (cell + 1) & wrap;
    const bool is_new = champions_[cell].place == 0;
    if (is_new) champions_[cell] = {group, ++count};
    Candidate& champion = candidates[candidates.size() - champions_[cell].place];
    if (is_new || champion.bound < candidates[index].bound) std::swap(champion, candidates[index]);
  }
  return count;
}

// Moves about `count` of the highest bounds to the end, and returns how many to take from there.
// Bisecting on the bound needs no unpredictable branch or store, which on short lists take most of
// std::nth_element's time. The choice affects only the speed, so it need not be exact.
size_t Rescorer::move_best_last(std::span<Candidate> candidates, size_t count) {
  if (count == 0 || count >= candidates.size()) return std::min(count, candidates.size());
  double low = candidates[0].bound;
  double high = low;
  for (const Candidate& candidate : candidates) {
    low = std::min(low, candidate.bound);
    high = std::max(high, candidate.bound);
  }
  const size_t enough = count + count / 4;
  for (int round = 0; round < 12 && low < high && std::isfinite(high); ++round) {
    const double middle = (low + high) / 2;
    size_t above = 0;
    for (const Candidate& candidate : candidates) above += candidate.bound >= middle ? 1 : 0;
    if (above >= count && above <= enough) {
      std::partition(candidates.begin(), candidates.end(),
                     [middle](const Candidate& candidate) { return candidate.bound < middle; });
      return above;
    }
    (above > enough ? low : high) = middle;
  }
  std::nth_element(
      candidates.begin(), candidates.end() - static_cast<ptrdiff_t>(count), candidates.end(),
      [](const Candidate& left, const Candidate& right) { return left.bound < right.bound; });
  return count;
}

// Takes up to `count` candidates off the end of the backlog, fetching a few rows ahead.
void Rescorer::rescore_last(size_t query, size_t count) {
  const size_t dim = corpus_.store().dim();
  std::vector<Candidate>& candidates = backlogs_[query].candidates;
  const size_t first = candidates.size() - std::min(count, candidates.size());
  const size_t ahead = std::clamp<size_t>(kValuesAhead / dim, 1, kMostRowsAhead - 1);
  std::array<Candidate, kMostRowsAhead> fetched;
  for (size_t taken = 0, done = 0; done < taken || candidates.size() > first;) {
    if (taken - done <= ahead && candidates.size() > first) {
      const Candidate candidate = candidates.back();
      candidates.pop_back();
      if (candidate.bound < cutoff(query)) continue;
      const double own_cutoff = collector_.row_cutoff(first_query_ + query, candidate.slot);
      if (candidate.bound < own_cutoff || own_cutoff == kUnreachable) continue;
      prefetch_row(corpus_.segment(candidate.slot.segment).row(candidate.slot.row), dim);
      fetched[taken++ % fetched.size()] = candidate;
      continue;
    }
    const auto [bound, slot] = fetched[done++ % fetched.size()];
    if (bound >= cutoff(query)) rescore(query, slot);
  }
}

void Rescorer::rescore(size_t query, Slot slot) {
  const size_t dim = corpus_.store().dim();
  if (widened_ != query) {
    scorer_.load(queries_ + query * dim, wide_query_);
    widened_ = query;
    last_row_ = nullptr;
  }
  // Copies of a row all survive together, and comparing is three times as fast as scoring.
  const float* row = corpus_.row(slot);
  if (last_row_ == nullptr || *row != *last_row_ ||
      std::memcmp(row, last_row_, dim * sizeof(float)) != 0) {
    last_merit_ = scorer_.merit(wide_query_, row);
    last_row_ = row;
  }
  ++rescored_;
  if (last_merit_ < cutoff(query)) return;
  const Hit hit{scorer_.grade_of_merit(last_merit_), slot};
  std::optional<Hit>& to_beat = backlogs_[query].to_beat;
  if (!to_beat || collector_.better()(hit, *to_beat))
    to_beat = collector_.offer(first_query_ + query, hit);
}

}  // namespace truenear::core

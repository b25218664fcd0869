#include "search/rescorer.hpp"

#include <algorithm>
#include <bit>

#include "base/sizes.hpp"
#include "search/best_last.hpp"

namespace truenear::core {
namespace {

// Enough candidates for queries to share the fetching of rows, and few enough for the cache.
constexpr size_t kUsualDue = 8192;
// A call cannot be cancelled while they are judged, nor during a review.
constexpr size_t kMostDueValues = size_t{1} << 27;

}  // namespace

Rescorer::Rescorer(Collector& collector, Judge& judge, size_t first_query,
                   std::span<double> cutoffs)
    : collector_(collector),
      judge_(judge),
      first_query_(first_query),
      depth_(collector.depth()),
      has_groups_(collector.has_groups()),
      review_interval_(std::clamp<size_t>(8 * depth_, 32, 512 + 3 * depth_)),
      most_due_(std::min(std::max(kUsualDue, 2 * depth_ * cutoffs.size()),
                         kMostDueValues / collector.corpus().store().dim())),
      cutoffs_(cutoffs),
      backlogs_(cutoffs.size(),
                {.review_at = review_interval_, .is_bypassed = collector.has_settled_cutoffs()}) {}

void Rescorer::refresh_cutoffs() {
  for (size_t query = 0; query < cutoffs_.size(); ++query) cutoffs_[query] = cutoff(query);
}

void Rescorer::list(uint32_t query) {
  if (!std::exchange(backlogs_[query].is_listed, true)) listed_.push_back(query);
}

void Rescorer::add(Candidate candidate, float excess) {
  const uint32_t query = candidate.pair.query();
  cutoffs_[query] = cutoff(query);
  if (candidate.bound < cutoffs_[query]) return;
  Backlog& backlog = backlogs_[query];
  if (has_groups_ && candidate.bound < backlog.group_cutoff &&
      collector_.group_of(first_query_ + query, candidate.pair.slot()) == backlog.group) {
    return;
  }
  if (backlog.is_bypassed || candidate.bound == kUnreachable) {
    due_.push_back(candidate);
    // A scan's own come in the order of their rows, so a short list shares as many as a long one.
    const size_t most =
        candidate.bound == kUnreachable ? most_due_ : std::min(most_due_, kUsualDue);
    if (due_.size() >= most) judge_due(nullptr);
    return;
  }
  if (backlog.candidates.capacity() == 0) backlog.candidates.reserve(review_interval_ + 48);
  backlog.candidates.push_back(candidate);
  // A group has more backlogs than the hardware follows.
  __builtin_prefetch(&backlog.candidates.back() + 1, 1);
  if (candidate.bound - excess >= cutoffs_[query]) {
    ++backlog.promising;
    list(query);
  }
  if (backlog.candidates.size() >= backlog.review_at) {
    list(query);
    raise_cutoffs();
  }
}

// Whether a review is worth its time, or would be with `divisor` times the candidates.
bool Rescorer::is_ripe(uint32_t query, size_t divisor) const {
  const Backlog& backlog = backlogs_[query];
  if (backlog.candidates.size() * divisor >= backlog.review_at) return true;
  const bool waits_for_all = depth_ >= kLeastBulkDepth || cutoff(query) == -kUnreachable;
  const size_t enough = waits_for_all ? depth_ : divide_up(depth_, 16);
  // A review takes as long as its backlog is, and all the rows of a leading group look promising.
  const size_t entries_paid_by_each = has_groups_ ? 2 : 16;
  return backlog.promising * divisor >= enough &&
         backlog.promising * entries_paid_by_each >= backlog.candidates.size();
}

void Rescorer::raise_cutoffs() {
  std::erase_if(listed_, [&](uint32_t query) {
    backlogs_[query].is_listed = is_ripe(query, 1);
    return !backlogs_[query].is_listed;
  });
  if (listed_.empty()) return;
  // Long reviews share rows, so those that would soon follow join in.
  for (uint32_t query = 0; depth_ >= kLeastBulkDepth && query < backlogs_.size(); ++query) {
    if (is_ripe(query, 3)) list(query);
  }
  review_listed();
}

void Rescorer::review_listed() {
  for (const uint32_t query : listed_) {
    const Backlog& backlog = backlogs_[query];
    const bool is_long = backlog.candidates.size() >= backlog.review_at;
    make_best_due(query, is_long ? depth_ : std::min(backlog.promising, depth_));
  }
  judge_due(nullptr);
  const size_t limit = backlog_limit(depth_);
  bool is_full = false;
  for (const uint32_t query : listed_) {
    Backlog& backlog = backlogs_[query];
    if (has_groups_) drop_outdone(query);
    drop_hopeless(query);
    // A backlog that does not shrink is looked at ever less often, so that each entry costs O(1).
    const size_t size = backlog.candidates.size();
    backlog.review_at = std::min(size + std::max(size, review_interval_), limit);
    backlog.promising = 0;
    backlog.is_listed = false;
    is_full = is_full || size > limit / 2;
    cutoffs_[query] = cutoff(query);
  }
  listed_.clear();
  if (is_full) give_up_waiting();
}

// For all the queries whose backlogs are long, as they may well share their rows.
void Rescorer::give_up_waiting() {
  for (size_t query = 0; query < backlogs_.size(); ++query) {
    Backlog& backlog = backlogs_[query];
    if (backlog.candidates.size() <= backlog_limit(depth_) / 4) continue;
    backlog.is_bypassed = true;
    make_last_due(query, backlog.candidates.size());
  }
  judge_due(nullptr);
}

void Rescorer::judge_due(const std::function<void()>* poll) {
  if (due_.empty()) return;
  judge_.decide(due_, poll);
  if (depth_ < kLeastBulkDepth) return;
  for (size_t query = 0; query < backlogs_.size(); ++query)
    collector_.raise_cutoff(first_query_ + query);
  refresh_cutoffs();
}

// The best go first, as they raise the cutoffs; then the best of each group, as they raise its own.
void Rescorer::finish(const std::function<void()>& poll) {
  const auto judge_for_all = [&](const auto& choose) {
    for (size_t query = 0; query < backlogs_.size(); ++query) {
      drop_hopeless(query);
      choose(query);
    }
    judge_due(&poll);
  };
  judge_for_all([&](size_t query) { make_best_due(query, depth_); });
  if (has_groups_) judge_for_all([&](size_t query) { make_best_due(query, SIZE_MAX); });
  judge_for_all([&](size_t query) {
    make_last_due(query, backlogs_[query].candidates.size());
    backlogs_[query].promising = 0;
  });
}

// Drops those that are under the cutoff of one candidate's group. If a group owns most of them, it
// is likely that one.
void Rescorer::drop_outdone(size_t query) {
  Backlog& backlog = backlogs_[query];
  if (backlog.candidates.empty()) return;
  const Slot some = backlog.candidates[backlog.candidates.size() / 2].pair.slot();
  const double own_cutoff = collector_.row_cutoff(first_query_ + query, some);
  if (own_cutoff == kUnreachable || own_cutoff <= cutoff(query)) return;
  backlog.group = collector_.group_of(first_query_ + query, some);
  backlog.group_cutoff = own_cutoff;
  std::erase_if(backlog.candidates, [&](const Candidate& candidate) {
    return candidate.bound < own_cutoff &&
           collector_.group_of(first_query_ + query, candidate.pair.slot()) == backlog.group;
  });
}

void Rescorer::drop_hopeless(size_t query) {
  // Branch-free, since about half of the entries go.
  Scratch<Candidate>& candidates = backlogs_[query].candidates;
  const double lowest = cutoff(query);
  size_t kept = 0;
  for (const Candidate candidate : candidates) {
    candidates[kept] = candidate;
    kept += static_cast<size_t>(candidate.bound >= lowest);
  }
  candidates.resize(kept);
}

void Rescorer::make_best_due(size_t query, size_t count) {
  std::span<Candidate> candidates = backlogs_[query].candidates;
  if (has_groups_) candidates = candidates.last(move_champions_last(query));
  const auto bound = [](const Candidate& one) { return one.bound; };
  const auto is_lower = [](const Candidate& one, const Candidate& other) {
    return one.bound < other.bound;
  };
  make_last_due(query, move_best_last(candidates, count, bound, is_lower));
}

void Rescorer::make_last_due(size_t query, size_t count) {
  Scratch<Candidate>& candidates = backlogs_[query].candidates;
  due_.insert(due_.end(), candidates.end() - static_cast<ptrdiff_t>(count), candidates.end());
  candidates.resize(candidates.size() - count);
}

// Moves the highest bound of each group to the end, and returns how many groups there are.
size_t Rescorer::move_champions_last(size_t query) {
  Scratch<Candidate>& candidates = backlogs_[query].candidates;
  champions_.assign(std::bit_ceil(2 * candidates.size()), {});
  const size_t wrap = champions_.size() - 1;
  uint32_t count = 0;
  for (size_t index = candidates.size(); index-- > 0;) {
    const uint32_t group = collector_.group_of(first_query_ + query, candidates[index].pair.slot());
    size_t cell = (uint64_t{group} * 0x9E3779B97F4A7C15U) >> 32U & wrap;
    while (champions_[cell].place != 0 && champions_[cell].group != group) cell = (cell + 1) & wrap;
    const bool is_new = champions_[cell].place == 0;
    if (is_new) champions_[cell] = {group, ++count};
    Candidate& champion = candidates[candidates.size() - champions_[cell].place];
    if (is_new || champion.bound < candidates[index].bound) std::swap(champion, candidates[index]);
  }
  return count;
}

}  // namespace truenear::core

#include "search/rescorer.hpp"

#include <algorithm>

namespace truenear::core {
namespace {

// Enough to hide the wait for memory; the hardware follows a longer row by itself.
void prefetch_row(const float* row, size_t dim) {
  constexpr size_t kFloatsPerLine = 16;
  const size_t values = std::min<size_t>(dim, 1024);
  for (size_t offset = 0; offset < values; offset += kFloatsPerLine) {
    __builtin_prefetch(row + offset);
  }
}

}  // namespace

Rescorer::Rescorer(const RowStore& rows, const Scorer& scorer, Collector& collector,
                   const float* queries, size_t first_query, size_t query_count)
    : rows_(rows),
      scorer_(scorer),
      collector_(collector),
      queries_(queries),
      first_query_(first_query),
      review_interval_(std::max<size_t>(32, 8 * collector.depth())),
      cutoffs_(query_count),
      backlogs_(query_count) {
  for (size_t query = 0; query < query_count; ++query) {
    backlogs_[query].review_at = review_interval_;
    backlogs_[query].query_square = scorer.query_square(queries + query * rows.dim());
  }
}

void Rescorer::refresh_cutoffs() {
  for (size_t query = 0; query < cutoffs_.size(); ++query) cutoffs_[query] = cutoff(query);
}

void Rescorer::add(size_t query, Slot slot, double bound) {
  Backlog& backlog = backlogs_[query];
  if (backlog.candidates.capacity() == 0) backlog.candidates.reserve(128);
  backlog.candidates.push_back({bound, slot});
  if (backlog.candidates.size() >= backlog.review_at) review(query);
}

void Rescorer::review(size_t query) {
  Backlog& backlog = backlogs_[query];
  const size_t depth = collector_.depth();
  if (depth != 0) {
    rescore_best(query, depth);
    drop_hopeless(query);
  }
  // Waiting gains nothing where the cutoff is fixed, or where it separates too little.
  if (depth == 0 || backlog.candidates.size() + review_interval_ > backlog_limit(depth)) {
    rescore(query, backlog.candidates);
    backlog.candidates.clear();
  }
  // A backlog that does not shrink is looked at ever less often, so that each entry costs O(1).
  const size_t size = backlog.candidates.size();
  backlog.review_at = std::min(size + std::max(size, review_interval_), backlog_limit(depth));
}

void Rescorer::finish() {
  for (size_t query = 0; query < backlogs_.size(); ++query) {
    drop_hopeless(query);
    rescore_best(query, collector_.depth());
    drop_hopeless(query);
    rescore(query, backlogs_[query].candidates);
  }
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

void Rescorer::rescore_best(size_t query, size_t count) {
  std::vector<Candidate>& candidates = backlogs_[query].candidates;
  const auto best = candidates.end() - static_cast<ptrdiff_t>(std::min(count, candidates.size()));
  std::nth_element(
      candidates.begin(), best, candidates.end(),
      [](const Candidate& left, const Candidate& right) { return left.bound < right.bound; });
  rescore(query, {best, candidates.end()});
  candidates.erase(best, candidates.end());
}

void Rescorer::rescore(size_t query, std::span<const Candidate> candidates) {
  const size_t dim = rows_.dim();
  for (size_t index = 0; index < candidates.size(); ++index) {
    const Candidate& candidate = candidates[index];
    if (index + 1 < candidates.size() && candidates[index + 1].bound >= cutoff(query)) {
      prefetch_row(rows_.row(candidates[index + 1].slot), dim);
    }
    if (candidate.bound < cutoff(query)) continue;
    const double merit = scorer_.merit(queries_ + query * dim, backlogs_[query].query_square,
                                       rows_.row(candidate.slot));
    ++rescored_;
    if (merit >= cutoff(query)) {
      collector_.offer(first_query_ + query, {scorer_.grade_of_merit(merit), candidate.slot});
    }
  }
}

}  // namespace truenear::core

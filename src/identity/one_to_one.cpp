#include "identity/one_to_one.hpp"

#include <algorithm>
#include <utility>

#include "identity/assignment.hpp"

namespace truenear::core {

OneToOne::OneToOne(const Queries& queries, const Eligible& eligible, NamingCollector& top_two,
                   const Acceptance& acceptance, Progress& progress)
    : acceptance_(acceptance), rankings_(queries.count), is_whole_(queries.count) {
  const Corpus& corpus = top_two.corpus();
  stats_ = sweep(queries, eligible, top_two, progress,
                 [&](size_t query, auto hits) { take(query, hits, top_two.depth()); });
  for (size_t depth = top_two.depth();;) {
    reassign(progress);
    std::vector<size_t> unsure = unsure_queries();
    if (unsure.empty()) break;
    // With one label more than there are queries, one is sure to be free.
    depth = eligible.count_labels(std::min(4 * depth, queries.count + 1));
    std::erase_if(unsure, [&](size_t query) { return rankings_[query].size() == depth; });
    if (unsure.empty()) break;  // they have seen every label
    NamingCollector deeper = top_two.for_some(unsure, depth);
    stats_.add(sweep(queries.chosen(unsure, corpus.store().dim()), eligible, deeper, progress,
                     [&](size_t index, auto hits) { take(unsure[index], hits, depth); }));
  }
  find_runners_up(queries, eligible, top_two, progress);
}

// For the queries that were given a label, but have met none that is free.
void OneToOne::find_runners_up(const Queries& queries, const Eligible& eligible,
                               const NamingCollector& top_two, Progress& progress) {
  std::vector<size_t> lacking;
  for (size_t query = 0; query < rankings_.size(); ++query) {
    if (picks_[query] != kUnassigned && !is_whole_[query] && best_free(query) == nullptr)
      lacking.push_back(query);
  }
  if (lacking.empty()) return;
  const Corpus& corpus = top_two.corpus();
  const Eligible free =
      eligible.without([&](Slot slot) { return given_.contains(corpus.label_number(slot)); });
  if (free.count() == 0) return;
  NamingCollector best = top_two.for_some(lacking, 1);
  stats_.add(sweep(queries.chosen(lacking, corpus.store().dim()), free, best, progress,
                   [&](size_t index, auto hits) {
                     std::ranges::copy(hits, std::back_inserter(rankings_[lacking[index]]));
                   }));
}

void OneToOne::take(size_t query, std::span<const Hit> hits, size_t depth) {
  rankings_[query].assign(hits.begin(), hits.end());
  is_whole_[query] = hits.size() < depth;
}

// Once a threshold is this far under every score, each further match outweighs any change of
// scores, and lowering it more would only drown their differences in rounding.
double OneToOne::gain_origin() const {
  double low = kUnreachable;
  double high = -kUnreachable;
  for (const std::vector<Hit>& hits : rankings_) {
    if (hits.empty()) continue;
    low = std::min<double>(low, hits.back().grade);
    high = std::max<double>(high, hits.front().grade);
  }
  if (low >= high) return acceptance_.lowest_grade;
  const double far_under = low - (high - low) * static_cast<double>(rankings_.size() + 1);
  return std::max<double>(acceptance_.lowest_grade, far_under);
}

void OneToOne::reassign(Progress& progress) {
  const double origin = gain_origin();
  std::vector<std::vector<Option>> options(rankings_.size());
  for (size_t query = 0; query < rankings_.size(); ++query) {
    for (const Hit& hit : rankings_[query]) {
      if (hit.grade < acceptance_.lowest_grade) break;
      options[query].push_back({hit.group, hit.grade - origin});
    }
  }
  Assignment assignment = assign(options, progress);
  picks_ = std::move(assignment.picks);
  worths_ = std::move(assignment.profits);
  for (double& worth : worths_) worth += origin;
  given_.clear();
  for (size_t query = 0; query < rankings_.size(); ++query) {
    if (picks_[query] != kUnassigned) given_.insert(rankings_[query][picks_[query]].group);
  }
  settle_ties();
}

// The solver is indifferent between equal gains, which different scores can round to. No query is
// left with a label that ranks below a free one, which would be a runner-up ahead of the winner.
void OneToOne::settle_ties() {
  for (bool moved = true; std::exchange(moved, false);) {
    for (size_t query = 0; query < rankings_.size(); ++query) {
      if (picks_[query] == kUnassigned) continue;
      const Hit* picked = &rankings_[query][picks_[query]];
      const Hit* free = best_free(query);
      if (free == nullptr || free > picked) continue;
      given_.erase(picked->group);
      given_.insert(free->group);
      picks_[query] = static_cast<size_t>(free - rankings_[query].data());
      moved = true;
    }
  }
}

const Hit* OneToOne::best_free(size_t query) const {
  const std::vector<Hit>& hits = rankings_[query];
  const auto free = std::find_if(hits.begin(), hits.end(),
                                 [this](const Hit& hit) { return !given_.contains(hit.group); });
  return free != hits.end() ? &*free : nullptr;
}

std::vector<size_t> OneToOne::unsure_queries() const {
  std::vector<size_t> unsure;
  for (size_t query = 0; query < rankings_.size(); ++query) {
    const std::vector<Hit>& hits = rankings_[query];
    if (hits.empty() || is_whole_[query] || best_free(query) != nullptr) continue;
    const float last = hits.back().grade;
    if (last >= acceptance_.lowest_grade &&
        (picks_[query] == kUnassigned || last >= worths_[query]))
      unsure.push_back(query);
  }
  return unsure;
}

Verdict OneToOne::verdict(size_t query) const {
  const std::vector<Hit>& hits = rankings_[query];
  if (picks_[query] != kUnassigned)
    return acceptance_.judge(&hits[picks_[query]], best_free(query));
  Verdict verdict = acceptance_.judge(hit_at(hits, 0), hit_at(hits, 1));
  if (verdict.reason == TN_REASON_MATCH || verdict.reason == TN_REASON_MARGIN) {
    verdict.reason = TN_REASON_TAKEN;
  }
  return verdict;
}

}  // namespace truenear::core

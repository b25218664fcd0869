#include "identity/leave_one_out.hpp"

#include <algorithm>
#include <utility>

#include "search/distinct.hpp"
#include "search/scan.hpp"
#include "search/sweep.hpp"

namespace truenear::core {
namespace {

constexpr uint32_t kOwnLabel = 0;
constexpr uint32_t kOtherLabels = 1;
// There is no cutoff until a row of the query's own label has been met, so a few go in first.
constexpr size_t kMostSeeds = 8;

// Two groups: the query's own label, less the query itself, and all the rest.
class TrialCollector final : public DistinctCollector {
 public:
  TrialCollector(const Corpus& corpus, const std::vector<Slot>& slots)
      : DistinctCollector(corpus, 2), slots_(slots), next_of_label_(slots.size()) {
    std::vector<size_t> first_of_label(corpus.gallery().labels().code_limit(), SIZE_MAX);
    for (size_t index = 0; index < slots.size(); ++index) {
      size_t& first = first_of_label[corpus.label_number(slots[index])];
      if (first == SIZE_MAX) first = index;
      next_of_label_[index] = first == index ? index : std::exchange(next_of_label_[first], index);
    }
  }

  [[nodiscard]] uint32_t group_of(size_t query, Slot slot) const override {
    const bool is_own = corpus().label_number(slot) == corpus().label_number(self(query));
    return is_own ? kOwnLabel : kOtherLabels;
  }
  [[nodiscard]] uint32_t members(size_t query, uint32_t group,
                                 const Labels& labels) const override {
    const uint32_t own =
        DistinctCollector::members(query, corpus().label_number(self(query)), labels);
    return group == kOwnLabel ? own : ~own;
  }
  [[nodiscard]] double row_cutoff(size_t query, Slot slot) override {
    return slot == self(query) ? kUnreachable : DistinctCollector::row_cutoff(query, slot);
  }

  void start(size_t first, size_t query_count) override {
    DistinctCollector::start(first, query_count);
    first_ = first;
    for (size_t query = 0; query < query_count; ++query) seed(query);
  }

 private:
  [[nodiscard]] Slot self(size_t query) const { return slots_[first_ + query]; }

  // A label's only row stands in for its own best, with a grade that never holds the cutoff down.
  void seed(size_t query) {
    const size_t index = first_ + query;
    size_t mate = next_of_label_[index];
    if (mate == index) {
      offer(query, {std::numeric_limits<float>::max(), self(query)});
      return;
    }
    const Query row = scorer().prepare(corpus().row(self(query)));
    for (size_t seeds = 0; seeds < kMostSeeds && mate != index; ++seeds) {
      const double merit = scorer().merit(row, corpus().row(slots_[mate]));
      offer(query, {scorer().grade_of_merit(merit), slots_[mate]});
      mate = next_of_label_[mate];
    }
  }

  const std::vector<Slot>& slots_;
  std::vector<size_t> next_of_label_;  // a ring for each label
  size_t first_ = 0;
};

}  // namespace

std::vector<Trial> leave_each_out(const Corpus& corpus, const Eligible& eligible,
                                  Progress& progress) {
  const std::vector<Slot> slots = slots_by_neighbourhood(corpus, eligible, progress);
  std::vector<Trial> trials;
  trials.reserve(slots.size());
  TrialCollector collector(corpus, slots);
  sweep(Queries::of(corpus, slots), eligible, collector, progress, [&](size_t index, auto hits) {
    const size_t own = hits[0].group == kOwnLabel ? 0 : 1;
    trials.push_back({slots[index], std::nullopt, hits[1 - own]});
    if (hits[own].slot != slots[index]) trials.back().own = hits[own];
  });
  std::ranges::sort(trials, {}, &Trial::slot);
  return trials;
}

}  // namespace truenear::core

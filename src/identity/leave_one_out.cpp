#include "identity/leave_one_out.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "search/distinct.hpp"
#include "search/sweep.hpp"

namespace truenear::core {
namespace {

constexpr uint32_t kOwnLabel = 0;
constexpr uint32_t kOtherLabels = 1;
// So many of a person's own rows are scored before the scan. Where that is all of them, the cutoff
// is the other persons' alone, however badly the own rows score.
constexpr size_t kMostSeeds = 64;

// Two groups: the query's own person, less the query itself, and all the rest.
class TrialCollector final : public DistinctCollector {
 public:
  TrialCollector(const Corpus& corpus, const Persons& persons, const std::vector<Slot>& slots)
      : DistinctCollector(corpus, std::min<size_t>(persons.count(), 2)),
        persons_(persons),
        slots_(slots),
        next_of_label_(slots.size()) {
    std::vector<size_t> first_of_label(persons.limit(), SIZE_MAX);
    for (size_t index = 0; index < slots.size(); ++index) {
      size_t& first = first_of_label[persons.of(slots[index])];
      if (first == SIZE_MAX) first = index;
      next_of_label_[index] = first == index ? index : std::exchange(next_of_label_[first], index);
    }
  }

  [[nodiscard]] uint32_t group_of(size_t query, Slot slot) const override {
    const bool is_own = persons_.of(slot) == persons_.of(self(query));
    return is_own ? kOwnLabel : kOtherLabels;
  }
  [[nodiscard]] uint32_t members(size_t query, uint32_t group,
                                 const Labels& labels) const override {
    Labels numbers = labels;
    for (size_t row = 0; !persons_.are_labels() && row < labels.size(); ++row)
      numbers[row] = persons_.of_label(labels[row]);
    const uint32_t own = DistinctCollector::members(query, persons_.of(self(query)), numbers);
    return group == kOwnLabel ? own : ~own;
  }
  [[nodiscard]] double row_cutoff(size_t query, Slot slot) override {
    return slot == self(query) ? kUnreachable : DistinctCollector::row_cutoff(query, slot);
  }

  void start(size_t first, size_t query_count) override {
    DistinctCollector::start(first, query_count);
    first_ = first;
    seeds_.assign(query_count, std::nullopt);
    for (size_t query = 0; query < query_count; ++query) seed(query);
  }
  void finish(size_t query) override {
    for (Hit& hit : kept(query)) {
      if (hit.slot == self(query) && seeds_[query]) hit = *seeds_[query];
    }
    DistinctCollector::finish(query);
  }

 private:
  [[nodiscard]] Slot self(size_t query) const { return slots_[first_ + query]; }

  // Once the own best is known, the row itself stands in for it, with a grade that never holds the
  // cutoff down.
  void seed(size_t query) {
    const size_t index = first_ + query;
    Scratch<float> rooms[2];
    const Query row = scorer().prepare(corpus().row(self(query)).fetch(1, rooms[0]));
    std::optional<Hit>& best = seeds_[query];
    size_t mate = next_of_label_[index];
    for (size_t seeds = 0; seeds < kMostSeeds && mate != index; ++seeds) {
      const double merit = scorer().merit(row, corpus().row(slots_[mate]).fetch(1, rooms[1]));
      const Hit hit{scorer().grade_of_merit(merit), slots_[mate], kOwnLabel};
      if (!best || better()(hit, *best)) best = hit;
      mate = next_of_label_[mate];
    }
    offer(query, mate == index ? Hit{std::numeric_limits<float>::max(), self(query)} : *best);
  }

  const Persons& persons_;
  const std::vector<Slot>& slots_;
  std::vector<size_t> next_of_label_;  // a ring for each label
  std::vector<std::optional<Hit>> seeds_;
  size_t first_ = 0;
};

}  // namespace

Persons::Persons(const Corpus& corpus, size_t label_count)
    : corpus_(corpus), numbers_(corpus.gallery().labels().code_limit()), count_(label_count) {
  std::iota(numbers_.begin(), numbers_.end(), 0);
}

// Numbers only ever point down, so one rising pass leaves each at its root.
void Persons::join(std::span<const std::pair<Slot, Slot>> pairs) {
  const auto root = [&](Slot slot) {
    LabelCode number = of(slot);
    while (numbers_[number] != number) number = numbers_[number];
    return number;
  };
  for (const auto& [one, other] : pairs) {
    const auto [lower, higher] = std::minmax({root(one), root(other)});
    numbers_[higher] = lower;
    if (lower != higher) --count_;
  }
  for (LabelCode& number : numbers_) number = numbers_[number];
  are_labels_ = false;
}

std::vector<Trial> leave_each_out(const Corpus& corpus, const Persons& persons,
                                  const std::vector<Slot>& slots, const Eligible& eligible,
                                  Progress& progress) {
  std::vector<Trial> trials;
  trials.reserve(slots.size());
  TrialCollector collector(corpus, persons, slots);
  sweep(Queries::of(corpus, slots), eligible, collector, progress, [&](size_t index, auto hits) {
    Trial& trial = trials.emplace_back(Trial{slots[index], std::nullopt, std::nullopt});
    for (const Hit& hit : hits) {
      if (hit.slot != trial.slot) (hit.group == kOwnLabel ? trial.own : trial.other) = hit;
    }
  });
  std::ranges::sort(trials, {}, &Trial::slot);
  return trials;
}

}  // namespace truenear::core

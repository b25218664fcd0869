#include "identity/label_review.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>

namespace truenear::core {
namespace {

// Taking two look-alikes for one person would loosen the threshold, so the bar is high: this share
// of the way from a usual stranger to someone known, and far outside the strangers' own spread.
constexpr double kShareOfWay = 2.0 / 3;
constexpr double kLeastDeviations = 6;  // from the median; that is 4 standard ones

float median_of(const std::vector<float>& grades) { return nth_best(grades, grades.size() / 2); }

}  // namespace

float nth_best(std::vector<float> grades, size_t rank) {
  const auto nth = grades.begin() + static_cast<ptrdiff_t>(rank);
  std::nth_element(grades.begin(), nth, grades.end(), std::greater<>());
  return *nth;
}

LabelReview::LabelReview(const std::vector<Trial>& trials) {
  std::vector<float> known;
  std::vector<float> strangers;
  for (const Trial& trial : trials) {
    if (trial.own) known.push_back(trial.own->grade);
    if (trial.other) strangers.push_back(trial.other->grade);
  }
  if (known.empty() || strangers.empty()) return;
  const double stranger = median_of(strangers);
  const double way = median_of(known) - stranger;
  for (float& grade : strangers) grade = static_cast<float>(std::abs(grade - stranger));
  stranger_ = stranger;
  halfway_ = stranger + way / 2;
  if (way > 0)
    like_one_person_ =
        stranger + std::max(kShareOfWay * way, kLeastDeviations * median_of(strangers));
}

// It scores like a stranger to its own label and like a member of another. The rows that are merely
// nearest to such a row still score well against their own.
bool LabelReview::is_suspect(const Trial& trial) const {
  return trial.own && trial.other && trial.own->grade < halfway_ && trial.other->grade >= halfway_;
}

std::vector<size_t> LabelReview::suspects(const std::vector<Trial>& trials) const {
  std::vector<size_t> places;
  for (size_t index = 0; index < trials.size(); ++index) {
    if (is_suspect(trials[index])) places.push_back(index);
  }
  std::ranges::stable_sort(places, {}, [&](size_t index) {
    return double{trials[index].own->grade} - trials[index].other->grade;
  });
  return places;
}

// Most of a person's rows must find their like elsewhere, in rows that are at home there.
std::vector<std::pair<Slot, Slot>> LabelReview::doubles(const Persons& persons,
                                                        const std::vector<Trial>& trials) const {
  const auto finds_its_like = [&](const Trial& trial) {
    // Poor photos are all alike, but still more so where they are of one person.
    const double own_way = trial.own ? trial.own->grade - stranger_ : 0;
    return trial.other && trial.other->grade >= like_one_person_ &&
           trial.other->grade >= stranger_ + kShareOfWay * own_way &&
           !is_suspect(*std::ranges::lower_bound(trials, trial.other->slot, {}, &Trial::slot));
  };
  std::vector<ptrdiff_t> leads(persons.limit());
  for (const Trial& trial : trials) leads[persons.of(trial.slot)] += finds_its_like(trial) ? 1 : -1;
  std::map<std::pair<LabelCode, LabelCode>, size_t> first_trials;
  for (size_t index = 0; index < trials.size(); ++index) {
    const Trial& trial = trials[index];
    if (leads[persons.of(trial.slot)] > 0 && finds_its_like(trial))
      first_trials.emplace(std::minmax({persons.of(trial.slot), persons.of(trial.other->slot)}),
                           index);
  }
  std::vector<std::pair<Slot, Slot>> pairs;
  pairs.reserve(first_trials.size());
  for (const auto& [codes, index] : first_trials)
    pairs.emplace_back(trials[index].slot, trials[index].other->slot);
  std::ranges::sort(pairs);
  return pairs;
}

}  // namespace truenear::core

#include "identity/calibration.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/failure.hpp"
#include "identity/label_review.hpp"
#include "search/scan.hpp"
#include "search/sweep.hpp"

namespace truenear::core {
namespace {

// It takes 3 / p trials without one failure to put a rate under p with 95% confidence.
constexpr double kFewestExpectedAccepts = 3;
constexpr double kStrictestUsualRate = 0.001;
// So that a rate of exactly 3 / n is not refused for its rounding.
constexpr double kRounding = 1 + 0x1p-40;
constexpr size_t kMostLabelsOfOnePerson = 5;
constexpr float kNoScore = std::numeric_limits<float>::quiet_NaN();

// To three digits, so that a rate in a message can be asked for as it stands.
double rounded_up(double rate) {
  const double scale = std::pow(10, 2 - std::floor(std::log10(rate)));
  return std::ceil(rate * scale / kRounding) / scale;
}

double supported_rate(double wanted, size_t count, const char* noun) {
  const double strictest = kFewestExpectedAccepts / static_cast<double>(count);
  if (strictest >= 1)
    fail_input(count, noun, " are too few to calibrate any rate; it takes at least 4");
  if (wanted == TN_STRICTEST_RATE) return std::max(strictest, kStrictestUsualRate);
  if (wanted * kRounding >= strictest) return wanted;
  fail_input(count, noun, " cannot support a false_accept_rate of ", wanted, ", which takes ",
             static_cast<uint64_t>(
                 std::min(0x1p62, std::ceil(kFewestExpectedAccepts / wanted / kRounding))),
             "; the strictest that they support is ", rounded_up(strictest));
}

// A new stranger is as likely to take any rank among the n known ones, so one in n + 1 beats the
// best of them, two in n + 1 the second best, and so on, whatever the scores' distribution.
float lowest_grade_for(double rate, const std::vector<float>& strangers, tn_metric metric) {
  const auto ranks = static_cast<size_t>(rate * static_cast<double>(strangers.size() + 1));
  const float refused = nth_best(strangers, std::clamp<size_t>(ranks, 1, strangers.size()) - 1);
  const float perfect = metric == TN_METRIC_COSINE ? 1 : 0;
  const float grade = std::nextafter(refused, std::numeric_limits<float>::infinity());
  return metric == TN_METRIC_DOT ? grade : std::min(grade, perfect);
}

// A person under two labels is no stranger to the other, so their rows are tried again as one's.
std::vector<Trial> try_persons(const Corpus& corpus, const Eligible& eligible, size_t least_persons,
                               Persons& persons, Calibration& out, Progress& progress) {
  const std::vector<Slot> slots = slots_by_neighbourhood(corpus, eligible, progress);
  const std::vector<Trial> by_label = leave_each_out(corpus, persons, slots, eligible, progress);
  std::vector<Trial> trials = by_label;
  std::vector<std::pair<Slot, Slot>> joined;
  const LabelReview review(trials);
  while (true) {
    const std::vector<std::pair<Slot, Slot>> doubles = review.doubles(persons, trials);
    if (doubles.empty()) break;
    persons.join(doubles);
    joined.insert(joined.end(), doubles.begin(), doubles.end());
    if (persons.count() < least_persons)
      fail_input("all the gallery's labels look like one person, so none can stand for a stranger");
    std::vector<bool> is_joined(persons.limit());
    for (const auto& pair : doubles) is_joined[persons.of(pair.first)] = true;
    std::vector<Slot> again;
    std::ranges::copy_if(slots, std::back_inserter(again),
                         [&](Slot slot) { return is_joined[persons.of(slot)]; });
    for (const Trial& trial : leave_each_out(corpus, persons, again, eligible, progress))
      *std::ranges::lower_bound(trials, trial.slot, {}, &Trial::slot) = trial;
  }

  // A crowd that looks like one person is people whom the model cannot tell apart, as strangers
  // will be too.
  std::vector<std::set<LabelCode>> labels(joined.empty() ? 0 : persons.limit());
  for (const auto& [one, other] : joined)
    labels[persons.of(one)].insert({corpus.label_number(one), corpus.label_number(other)});
  const auto is_crowd = [&](Slot slot) {
    return labels[persons.of(slot)].size() > kMostLabelsOfOnePerson;
  };
  for (size_t index = 0; !joined.empty() && index < trials.size(); ++index) {
    if (is_crowd(trials[index].slot)) trials[index] = by_label[index];
  }
  for (const auto& [one, other] : joined) {
    if (is_crowd(one)) continue;
    out.doubled[0].push(corpus.label(one));
    out.doubled[1].push(corpus.label(other));
    ++out.same_person_count;
  }
  return trials;
}

// Rows of one person that score alike are one trial, however many they are. This is their number
// over the survey statistician's design effect.
double independent_rows(const Corpus& corpus, const Persons& persons,
                        const std::vector<Trial>& trials) {
  const auto count = static_cast<double>(trials.size());
  double mean = 0;
  for (const Trial& trial : trials) mean += trial.other->grade / count;
  std::vector<double> sums(persons.limit());
  double of_rows = 0;
  double of_labels = 0;
  for (const Trial& trial : trials) {
    sums[corpus.label_number(trial.slot)] += trial.other->grade - mean;
    of_rows += (trial.other->grade - mean) * (trial.other->grade - mean);
  }
  for (const double sum : sums) of_labels += sum * sum;
  return of_labels > of_rows ? count * of_rows / of_labels : count;
}

// The same for held-out strangers, who have no labels, by how many look like each of a few.
double independent_strangers(const Corpus& corpus, const VectorInput& strangers, double alike) {
  constexpr size_t kProbes = 16;
  const RowStore& rows = corpus.store();
  const Scorer scorer = corpus.scorer();
  const size_t probe_count = std::min(kProbes, strangers.size());
  std::vector<float> vectors((probe_count + 1) * rows.dim());
  std::vector<Query> probes;
  for (size_t index = 0; index < probe_count; ++index) {
    float* probe = &vectors[(index + 1) * rows.dim()];
    strangers.copy(index * strangers.size() / probe_count, 1, probe, rows.threads());
    probes.push_back(scorer.prepare(probe));
  }
  size_t likes = 0;
  for (size_t index = 0; index < strangers.size(); ++index) {
    strangers.copy(index, 1, vectors.data(), rows.threads());
    for (const Query& probe : probes)
      likes += scorer.grade_of_merit(scorer.merit(probe, vectors.data())) >= alike ? 1 : 0;
  }
  return static_cast<double>(strangers.size() * probe_count) /
         static_cast<double>(std::max(likes, probe_count));
}

// The best of so many independent scores is beaten by one stranger in `count` + 1. A person's other
// rows still help a little, but no threshold from them can be trusted for less than half of that.
double rate_for_independent(double wanted, double rate, double count, const char* noun) {
  const double strictest = rounded_up(1 / (2 * (count + 1)));
  if (rate * kRounding >= strictest || wanted == TN_STRICTEST_RATE)
    return std::max(rate, strictest);
  fail_input("the", noun, " are so alike that they count as ", std::lround(count),
             ", and cannot support a false_accept_rate of ", wanted,
             "; the strictest that they support is ", strictest, ". It takes more people");
}

std::vector<float> best_grades(const Corpus& corpus, const VectorInput& queries,
                               const Eligible& eligible, Progress& progress) {
  std::vector<float> grades(queries.size());
  TopKCollector collector(corpus, 1);
  sweep(Queries::of(queries, corpus.store().threads()), eligible, collector, progress,
        [&](size_t query, auto hits) { grades[query] = hits[0].grade; });
  return grades;
}

double miss_rate(const Corpus& corpus, const std::vector<Trial>& trials, float lowest) {
  const BetterHit better{&corpus};
  double known = 0;
  double missed = 0;
  for (const Trial& trial : trials) {
    if (!trial.own) continue;
    ++known;
    if (trial.own->grade < lowest || (trial.other && better(*trial.other, *trial.own))) ++missed;
  }
  return known == 0 ? kNoScore : missed / known;
}

void write_trials(const Corpus& corpus, const std::vector<Trial>& trials, Calibration& out) {
  const Scorer scorer = corpus.scorer();
  for (const Trial& trial : trials) {
    out.rows.push(corpus, trial.slot);
    trial.other ? out.others.push(corpus, trial.other->slot) : out.others.push_gap();
    out.own_storage.push_back(trial.own ? scorer.flip(trial.own->grade) : kNoScore);
    out.other_storage.push_back(trial.other ? scorer.flip(trial.other->grade) : kNoScore);
  }
  out.count = trials.size();
  out.ids = out.rows.ids.finish();
  out.labels = out.rows.labels.finish();
  out.own_scores = out.own_storage.data();
  out.other_scores = out.other_storage.data();
  out.other_ids = out.others.ids.finish();
  out.other_labels = out.others.labels.finish();
  out.suspect_storage = LabelReview(trials).suspects(trials);
  out.suspect_count = out.suspect_storage.size();
  out.suspects = out.suspect_storage.data();
  out.same_person_left = out.doubled[0].finish();
  out.same_person_right = out.doubled[1].finish();
}

}  // namespace

std::unique_ptr<Calibration> calibrate(const Gallery& gallery, double wanted_rate,
                                       const VectorInput* held_out, Progress& progress) {
  if (!(wanted_rate > 0 && wanted_rate < 1) && wanted_rate != TN_STRICTEST_RATE) {
    fail_input("the false_accept_rate is ", wanted_rate, "; it must be between 0 and 1");
  }
  const Corpus corpus(gallery, Corpus::Annex::kLeftOut);
  const Eligible eligible(corpus, {.only_labelled = true});
  const size_t least_labels = held_out != nullptr ? 1 : 2;
  if (const size_t labels = eligible.count_labels(2); labels < least_labels) {
    fail_input("calibrating takes at least two labels, since each stands for a stranger to the ",
               "others, or one and some held-out strangers; but the gallery has ", labels);
  }
  const char* noun = held_out != nullptr ? " strangers" : " labelled rows";
  double rate =
      supported_rate(wanted_rate, held_out != nullptr ? held_out->size() : eligible.count(), noun);

  auto result = std::make_unique<Calibration>(corpus);
  std::vector<float>& strangers = result->stranger_storage;
  if (held_out != nullptr) strangers = best_grades(corpus, *held_out, eligible, progress);
  Persons persons(corpus, eligible.count_labels(SIZE_MAX));
  const std::vector<Trial> trials =
      try_persons(corpus, eligible, least_labels, persons, *result, progress);
  const double independent =
      held_out != nullptr
          ? independent_strangers(corpus, *held_out, LabelReview(trials).like_one_person())
          : independent_rows(corpus, persons, trials);
  rate = rate_for_independent(wanted_rate, rate, independent, noun);
  for (size_t index = 0; held_out == nullptr && index < trials.size(); ++index)
    strangers.push_back(trials[index].other->grade);

  const float lowest = lowest_grade_for(rate, strangers, gallery.rows().metric());
  const double accepted = static_cast<double>(std::ranges::count_if(
                              strangers, [=](float grade) { return grade >= lowest; })) /
                          static_cast<double>(strangers.size());
  if (accepted > rate && (wanted_rate != TN_STRICTEST_RATE || accepted == 1)) {
    fail_input("no threshold reaches a rate of ", rate, ", since ",
               held_out != nullptr ? "strangers and rows" : "rows with different labels",
               " match perfectly; the strictest that the data supports is ", rounded_up(accepted));
  }
  rate = std::max(rate, accepted);

  const Scorer scorer = corpus.scorer();
  write_trials(corpus, trials, *result);
  for (float& grade : strangers) grade = scorer.flip(grade);
  result->stranger_count = strangers.size();
  result->stranger_scores = strangers.data();
  result->threshold = scorer.flip(lowest);
  result->target_rate = rate;
  result->false_accept_rate = accepted;
  result->miss_rate = miss_rate(corpus, trials, lowest);
  result->rows_needed = static_cast<size_t>(std::ceil(kFewestExpectedAccepts / rate / kRounding));
  return result;
}

}  // namespace truenear::core

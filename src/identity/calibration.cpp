#include "identity/calibration.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "base/failure.hpp"
#include "base/log.hpp"
#include "identity/leave_one_out.hpp"

namespace truenear::core {
namespace {

// It takes 3 / p trials without one failure to put a rate under p with 95% confidence.
constexpr double kFewestExpectedAccepts = 3;
constexpr float kNoScore = std::numeric_limits<float>::quiet_NaN();

float nth_best(std::vector<float> grades, size_t rank) {
  const auto nth = grades.begin() + static_cast<ptrdiff_t>(rank);
  std::nth_element(grades.begin(), nth, grades.end(), std::greater<>());
  return *nth;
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

// Those that score like a stranger to their own label and like a member of another. The rows that
// are merely nearest to such a row still score well against their own, and so are not listed.
std::vector<size_t> find_suspects(const std::vector<Trial>& trials, const std::vector<float>& known,
                                  const std::vector<float>& strangers) {
  if (known.empty()) return {};
  const double between =
      (double{nth_best(known, known.size() / 2)} + nth_best(strangers, strangers.size() / 2)) / 2;
  std::vector<std::pair<double, size_t>> leads;
  for (size_t index = 0; index < trials.size(); ++index) {
    const Trial& trial = trials[index];
    if (trial.own && trial.own->grade < between && trial.other.grade >= between) {
      leads.emplace_back(double{trial.own->grade} - trial.other.grade, index);
    }
  }
  std::sort(leads.begin(), leads.end());
  std::vector<size_t> suspects;
  suspects.reserve(leads.size());
  for (const auto& lead : leads) suspects.push_back(lead.second);
  return suspects;
}

void write_trials(const Corpus& corpus, const Scorer& scorer, const std::vector<Trial>& trials,
                  Calibration& out) {
  for (const Trial& trial : trials) {
    out.rows.push(corpus, trial.slot);
    out.others.push(corpus, trial.other.slot);
    out.own_storage.push_back(trial.own ? scorer.flip(trial.own->grade) : kNoScore);
    out.other_storage.push_back(scorer.flip(trial.other.grade));
  }
  out.count = trials.size();
  out.ids = out.rows.ids.finish();
  out.labels = out.rows.labels.finish();
  out.own_scores = out.own_storage.data();
  out.other_scores = out.other_storage.data();
  out.other_ids = out.others.ids.finish();
  out.other_labels = out.others.labels.finish();
}

}  // namespace

std::unique_ptr<Calibration> calibrate(const Gallery& gallery, double false_accept_rate,
                                       Progress& progress) {
  if (!(false_accept_rate > 0 && false_accept_rate < 1)) {
    fail_input("the false_accept_rate is ", false_accept_rate, "; it must be between 0 and 1");
  }
  const RowStore& rows = gallery.rows();
  const Corpus corpus(gallery, Corpus::Annex::kLeftOut);
  const Eligible eligible(corpus, {.only_labelled = true});
  if (const size_t labels = eligible.count_labels(2); labels < 2) {
    fail_input("calibrating takes at least two labels, since each stands for a stranger to the ",
               "others, but the gallery has ", labels);
  }
  const std::vector<Trial> trials = leave_each_out(corpus, eligible, progress);
  std::vector<float> known;
  std::vector<float> strangers;
  for (const Trial& trial : trials) {
    if (trial.own) known.push_back(trial.own->grade);
    strangers.push_back(trial.other.grade);
  }

  const float lowest = lowest_grade_for(false_accept_rate, strangers, rows.metric());
  const BetterHit better{&corpus};
  double accepted = 0;
  double missed = 0;
  for (const Trial& trial : trials) {
    if (trial.other.grade >= lowest) ++accepted;
    if (trial.own && (trial.own->grade < lowest || better(trial.other, *trial.own))) ++missed;
  }

  const Scorer scorer = corpus.scorer();
  auto result = std::make_unique<Calibration>(corpus);
  write_trials(corpus, scorer, trials, *result);
  result->threshold = scorer.flip(lowest);
  result->false_accept_rate = accepted / static_cast<double>(trials.size());
  result->miss_rate = known.empty() ? kNoScore : missed / static_cast<double>(known.size());
  result->rows_needed =
      static_cast<size_t>(std::min(0x1p62, std::ceil(kFewestExpectedAccepts / false_accept_rate)));
  result->suspect_storage = find_suspects(trials, known, strangers);
  result->suspect_count = result->suspect_storage.size();
  result->suspects = result->suspect_storage.data();
  if (trials.size() < result->rows_needed) {
    log(TN_LOG_WARN, trials.size(), " labelled rows are too few to calibrate a rate of ",
        false_accept_rate, ", which takes ", result->rows_needed, "; the true rate may be higher");
  }
  if (result->false_accept_rate > false_accept_rate) {
    log(TN_LOG_WARN, "no threshold reaches a rate of ", false_accept_rate,
        ", since rows with different labels match perfectly");
  }
  return result;
}

}  // namespace truenear::core

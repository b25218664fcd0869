// A provisional row never vouches for another: each is judged against the permanent rows alone, so
// a chain of small steps cannot lead a label away from them.
#include "identity/promotion_policy.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "base/failure.hpp"
#include "identity/rules.hpp"
#include "search/distinct.hpp"
#include "search/sweep.hpp"

namespace truenear::core {
namespace {

constexpr size_t kDefaultMostPerLabel = 16;

float duplicate_threshold(const tn_promotion_policy& policy, tn_metric metric) {
  // 0 stands for the default, which leaves -0 to ask for a score of zero.
  if (policy.duplicate_threshold == 0 && !std::signbit(policy.duplicate_threshold)) {
    if (metric == TN_METRIC_DOT) {
      fail_input("a promotion policy needs a duplicate_threshold under the metric dot");
    }
    const double perfect = metric == TN_METRIC_COSINE ? 1 : 0;
    return static_cast<float>(perfect + (policy.threshold - perfect) / 10);
  }
  require_score(metric, policy.duplicate_threshold, "duplicate_threshold");
  if (is_distance(metric) ? policy.duplicate_threshold >= policy.threshold
                          : policy.duplicate_threshold <= policy.threshold) {
    fail_input("the duplicate_threshold, ", policy.duplicate_threshold,
               ", must be a better score than the threshold, ", policy.threshold,
               ", or every vector that passes would be a duplicate");
  }
  return policy.duplicate_threshold;
}

// The provisional rows of each label, and those that are about to join them.
class Peers {
 public:
  explicit Peers(const Gallery* annex) : annex_(annex) {}

  [[nodiscard]] size_t count_in_annex(const Key& label) const {
    const std::optional<LabelCode> code = code_of(label);
    return code ? annex_->labels().uses(*code) : 0;
  }

  std::vector<RowView>& of(const Key& label) {
    const auto [entry, is_new] = rows_.try_emplace(label);
    const std::optional<LabelCode> code = is_new ? code_of(label) : std::nullopt;
    for (size_t index = 0; code && index < annex_->rows().segment_count(); ++index) {
      const Segment& segment = annex_->rows().segment(index);
      const std::span<const LabelCode> codes = segment.labels();
      for (auto at = codes.begin(); (at = std::find(at, codes.end(), *code)) != codes.end(); ++at) {
        entry->second.push_back(segment.row(static_cast<size_t>(at - codes.begin())));
      }
    }
    return entry->second;
  }

 private:
  [[nodiscard]] std::optional<LabelCode> code_of(const Key& label) const {
    return annex_ != nullptr ? annex_->labels().find(label) : std::nullopt;
  }

  const Gallery* annex_;
  std::unordered_map<Key, std::vector<RowView>, KeyHash> rows_;
};

}  // namespace

std::vector<tn_reason> apply_policy(const Gallery& gallery, const tn_promotion_policy& policy,
                                    std::span<const float> vectors, const KeyList& labels,
                                    Progress& progress) {
  const tn_metric metric = gallery.rows().metric();
  const size_t dim = gallery.rows().dim();
  require_margin(policy.margin);
  const size_t most = policy.most_per_label != 0 ? policy.most_per_label : kDefaultMostPerLabel;
  const Corpus permanent(gallery, Corpus::Annex::kLeftOut);
  const Eligible eligible(permanent, {.only_labelled = true});
  DistinctCollector top_two(permanent, eligible.count_labels(2));
  const Scorer& scorer = top_two.scorer();
  const Acceptance acceptance{scorer.flip(policy.threshold), policy.margin};
  const float duplicate_grade = scorer.flip(duplicate_threshold(policy, metric));

  // What needs no scan comes first, so that a label that is full costs nothing.
  Peers peers(gallery.annex());
  std::vector<tn_reason> reasons(labels.size(), TN_REASON_UNLABELLED);
  std::vector<size_t> open;
  for (size_t index = 0; index < labels.size(); ++index) {
    if (!labels.has(index)) continue;
    reasons[index] = TN_REASON_FULL;
    if (peers.count_in_annex(labels[index]) < most) open.push_back(index);
  }

  const auto judge = [&](size_t index, std::span<const Hit> hits) -> tn_reason {
    std::vector<RowView>& others = peers.of(labels[index]);
    if (others.size() >= most) return TN_REASON_FULL;
    const tn_reason reason = acceptance.judge(hit_at(hits, 0), hit_at(hits, 1)).reason;
    if (reason != TN_REASON_MATCH) return reason;
    if (permanent.label(hits[0].slot) != labels[index]) return TN_REASON_OTHER_LABEL;
    if (hits[0].grade >= duplicate_grade) return TN_REASON_DUPLICATE;
    const Query vector = scorer.prepare(&vectors[index * dim]);
    Scratch<float> room;
    for (const RowView& other : others) {
      const float grade = scorer.grade_of_merit(scorer.merit(vector, other.fetch(1, room)));
      if (grade >= duplicate_grade) return TN_REASON_DUPLICATE;
    }
    others.emplace_back(&vectors[index * dim], dim);
    return TN_REASON_MATCH;
  };
  const auto load = [&](size_t first, size_t count, float* packed) {
    for (const size_t index : std::span(open).subspan(first, count)) {
      packed = std::copy_n(&vectors[index * dim], dim, packed);
    }
  };
  sweep({open.size(), load}, eligible, top_two, progress,
        [&](size_t place, auto hits) { reasons[open[place]] = judge(open[place], hits); });
  return reasons;
}

}  // namespace truenear::core

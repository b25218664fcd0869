#include "identity/identify.hpp"

#include <limits>

#include "identity/one_to_one.hpp"

namespace truenear::core {
namespace {

class MatchWriter {
 public:
  MatchWriter(const Collector& collector, size_t count)
      : corpus_(collector.corpus()),
        scorer_(collector.scorer()),
        matches_(std::make_unique<Matches>(corpus_)) {
    matches_->label_output.reserve(count);
    matches_->candidates.reserve(count);
    matches_->runner_up_output.reserve(count);
    matches_->reason_storage.reserve(count);
    matches_->score_storage.reserve(count);
    matches_->runner_up_storage.reserve(count);
    matches_->provisional_storage.reserve(count);
  }

  void push(const Verdict& verdict) {
    const auto [reason, candidate, runner_up] = verdict;
    Matches& out = *matches_;
    out.reason_storage.push_back(reason);
    out.label_output.push(label_of(reason == TN_REASON_MATCH ? candidate : nullptr));
    candidate != nullptr ? out.candidates.push(corpus_, candidate->slot)
                         : out.candidates.push_gap();
    out.score_storage.push_back(score_of(candidate));
    const bool is_provisional = candidate != nullptr && corpus_.is_provisional(candidate->slot);
    out.provisional_storage.push_back(is_provisional ? 1 : 0);
    out.runner_up_output.push(label_of(runner_up));
    out.runner_up_storage.push_back(score_of(runner_up));
  }

  std::unique_ptr<Matches> finish(const SweepStats& stats) {
    Matches& out = *matches_;
    out.count = out.reason_storage.size();
    out.labels = out.label_output.finish();
    out.reasons = out.reason_storage.data();
    out.candidate_labels = out.candidates.labels.finish();
    out.scores = out.score_storage.data();
    out.ids = out.candidates.ids.finish();
    out.provisional = out.provisional_storage.data();
    out.runner_up_labels = out.runner_up_output.finish();
    out.runner_up_scores = out.runner_up_storage.data();
    stats.write_to(out);
    return std::move(matches_);
  }

 private:
  [[nodiscard]] std::optional<Key> label_of(const Hit* hit) const {
    return hit != nullptr ? corpus_.label(hit->slot) : std::nullopt;
  }
  [[nodiscard]] float score_of(const Hit* hit) const {
    return hit != nullptr ? scorer_.flip(hit->grade) : std::numeric_limits<float>::quiet_NaN();
  }

  const Corpus& corpus_;
  const Scorer& scorer_;
  std::unique_ptr<Matches> matches_;
};

}  // namespace

std::unique_ptr<Matches> identify(const Gallery& gallery, const VectorInput& queries,
                                  float threshold, const tn_identify_options& options,
                                  Progress& progress) {
  require_score(gallery.rows().metric(), threshold, "threshold");
  require_margin(options.margin);
  const Corpus corpus(gallery, Corpus::Annex::kIncluded);
  const Eligible eligible(corpus, Filters::of(options, true));
  const Acceptance acceptance{corpus.scorer().flip(threshold), options.margin,
                              eligible.count() != 0};
  const RowStore& rows = gallery.rows();
  PooledTracks tracks;
  std::optional<VectorInput> means;
  if (options.tracks != nullptr) {
    tracks = pool_tracks(queries, rows.dim(), rows.metric(), {options.tracks, queries.size()},
                         options.track_count);
    means.emplace(tn_dense(tracks.means.data(), options.track_count, rows.dim()), TN_DTYPE_FLOAT32,
                  query_format(rows.format()), "track");
  }
  NamingCollector top_two(corpus, eligible.count_labels(2),
                          options.decide_only != 0
                              ? std::optional(acceptance.lowest_grade_that_matters())
                              : std::nullopt,
                          std::move(tracks.spreads));
  const Queries source = Queries::of(means ? *means : queries, rows.threads());
  MatchWriter writer(top_two, source.count);
  if (options.one_to_one != 0 && source.count > 1) {
    const OneToOne frame(source, eligible, top_two, acceptance, progress);
    for (size_t query = 0; query < source.count; ++query) writer.push(frame.verdict(query));
    return writer.finish(frame.stats());
  }
  return writer.finish(sweep(source, eligible, top_two, progress, [&](size_t, auto hits) {
    writer.push(acceptance.judge(hit_at(hits, 0), hit_at(hits, 1)));
  }));
}

}  // namespace truenear::core

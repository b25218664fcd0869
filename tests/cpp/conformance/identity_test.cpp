// Distinct search and identify.
#include <cmath>
#include <set>

#include "conformance/fixture.hpp"

namespace truenear::test {
namespace {

// One label owns half of the rows, and a few rows have none. The rows from `permanent` on go in the
// annex, where some labels are new.
Labels fill(Gallery& gallery, const Table& rows, std::size_t permanent, std::size_t label_count,
            Random& random) {
  Labels labels;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const std::size_t choices = row < permanent ? label_count - label_count / 4 : label_count;
    labels.emplace_back(random.below(2) == 0 ? 0 : random.below(choices));
    if (row < permanent && row % 10 == 9) labels.back().reset();
  }
  const Keys keys = labels;
  gallery.add(rows.view(0, permanent), {.labels = keys.slice(0, permanent)});
  gallery.annex().promote(rows.view(permanent, rows.size() - permanent),
                          keys.slice(permanent, rows.size()));
  return labels;
}

Key label_of(const Labels& labels, const Entry& entry) {
  return labels[static_cast<std::size_t>(entry.id)];
}

TEST_P(Conformance, DistinctGivesTheBestRowOfEachLabel) {
  constexpr std::int64_t kPermanent = 1100;
  Random random(1);
  std::size_t turn = 0;
  for (const char* kind :
       {"gaussian", "many_ties", "worst_to_best", "all_rows_equal", "one_ulp_apart"}) {
    const Problem problem = make_problem(kind, kMetrics[turn++ % 4], {1300, 3, 12}, 1);
    SCOPED_TRACE(problem.description);
    const MatrixView queries = problem.queries.view();
    Gallery gallery = make_gallery(queries.dim(), problem.metric);
    const Labels labels = fill(gallery, problem.rows, kPermanent, 200, random);
    const Answers rows = rank_all(problem);
    const Answers ranking = distinct(rows, labels);

    EXPECT_TRUE(same_bits(gallery.search(queries, 10), top(rows, 10)));
    for (const std::size_t k : {1U, 2U, 17U, 64U, 65U, 120U, 999U}) {
      EXPECT_TRUE(same_bits(gallery.search(queries, k, {.distinct = true}), top(ranking, k)))
          << "k = " << k;
    }
    const float threshold = ranking[0][40].score;
    const Result near = gallery.search_range(queries, threshold, {.distinct = true});
    EXPECT_TRUE(same_bits(near, within(ranking, problem.metric, threshold)));
    for (const Hits& hits : near) {
      for (const Hit& hit : hits) {
        EXPECT_EQ(hit.label, label_of(labels, {hit.id.integer(), 0}));
        EXPECT_EQ(hit.provisional, hit.id.integer() >= kPermanent);
      }
    }

    const SearchOptions filters{.only_ids = Keys::consecutive(300, 950),
                                .only_labels = Keys::consecutive(60, 130),
                                .exclude_ids = Keys::consecutive(1000, 150),
                                .distinct = true};
    const Answers eligible = only(rows, [&](std::int64_t id) {
      const std::int64_t label = labels[static_cast<std::size_t>(id)].value_or(-1);
      return id >= 300 && id < 1250 && (id < 1000 || id >= 1150) && label >= 60 && label < 190;
    });
    for (const std::size_t k : {5U, 70U, 999U}) {
      EXPECT_TRUE(
          same_bits(gallery.search(queries, k, filters), top(distinct(eligible, labels), k)));
    }
  }
}

TEST_P(Conformance, IdentifyWeighsTheBestTwoLabels) {
  Random random(2);
  for (const Metric metric : kMetrics) {
    const Problem problem = make_problem("gaussian", metric, {400, 30, 9}, 2);
    SCOPED_TRACE(problem.description);
    Gallery gallery = make_gallery(problem.rows.dim, metric);
    const Labels labels = fill(gallery, problem.rows, 300, 40, random);
    const Answers ranking = distinct(rank_all(problem), labels);
    const auto lead = [](const Answer& best) { return std::abs(best[0].score - best[1].score); };
    // Both are the first query's own, where an error of one bit shows.
    const float threshold = ranking[0][0].score;
    const float margin = lead(ranking[0]);

    const Matches matches = gallery.identify(problem.queries.view(), threshold, {.margin = margin});
    ASSERT_EQ(matches.size(), ranking.size());
    for (std::size_t query = 0; query < ranking.size(); ++query) {
      const Answer& best = ranking[query];
      const Match match = matches[query];
      Reason reason = lead(best) < margin ? Reason::margin : Reason::match;
      if (better(metric, threshold, best[0].score)) reason = Reason::threshold;
      EXPECT_EQ(match.reason, reason);
      EXPECT_EQ(match.label, reason == Reason::match ? label_of(labels, best[0]) : Key());
      EXPECT_EQ(match.candidate_label, label_of(labels, best[0]));
      EXPECT_EQ((Entry{match.id.integer(), match.score}), best[0]);
      EXPECT_EQ(match.provisional, best[0].id >= 300);
      EXPECT_EQ(match.runner_up_label, label_of(labels, best[1]));
      EXPECT_EQ(match.runner_up_score, best[1].score);
    }
  }
}

TEST_P(Conformance, IdentifyWithFewReferencesOrQueries) {
  for (const bool one_to_one : {false, true}) {
    Gallery gallery = make_gallery(1, Metric::l2);
    const auto identify = [&](const MatrixView& queries, const std::optional<Keys>& only = {}) {
      return gallery.identify(queries, 5,
                              {.margin = 9, .one_to_one = one_to_one, .only_labels = only});
    };
    const MatrixView frame{{1}, {2}};
    const std::vector nobody(2, Reason::no_references);
    EXPECT_EQ(identify(frame).reasons(), nobody);
    EXPECT_TRUE(std::isnan(identify(frame)[0].score));

    gallery.add({{0}, {1}}, {.labels = Keys{"ada", std::nullopt}});
    const Matches matches = identify(frame);
    EXPECT_EQ(matches.reasons(),
              (std::vector{Reason::match, one_to_one ? Reason::taken : Reason::match}));
    EXPECT_EQ(matches.ids(), (Keys{0, 0}));
    EXPECT_EQ(matches[0].runner_up_label, Key());
    EXPECT_TRUE(std::isnan(matches[0].runner_up_score));
    EXPECT_EQ(identify(frame, Keys{"ben"}).reasons(), nobody);
    EXPECT_TRUE(identify({nullptr, 0, 1}).empty());
  }
}

// Tries every set of labels for every number of queries.
double largest_total(const Answers& admitted, const Labels& labels, std::size_t label_count,
                     float threshold) {
  std::vector<double> totals(std::size_t{1} << label_count);
  for (const Answer& options : admitted) {
    const std::vector<double> before = totals;
    for (const Entry& option : options) {
      const std::size_t bit = std::size_t{1} << label_of(labels, option).integer();
      const double gain = std::abs(double{option.score} - threshold);
      for (std::size_t set = bit; set < totals.size(); set = (set + 1) | bit) {
        totals[set] = std::max(totals[set], before[set ^ bit] + gain);
      }
    }
  }
  return totals.back();
}

TEST_P(Conformance, OneToOneHasTheLargestTotal) {
  constexpr std::size_t kLabels = 10;
  for (std::uint64_t seed = 0; seed < 24 * seed_count(); ++seed) {
    Random random(seed);
    const Metric metric = kMetrics[seed % 4];
    Problem problem = make_problem(seed % 3 == 0 ? "many_ties" : "gaussian", metric,
                                   {60, 2 + random.below(12), 6}, seed);
    // Queries that are alike compete for labels far down their rankings.
    for (std::size_t i = 0; i < problem.queries.values.size(); i += 6)
      problem.queries.values[i] = static_cast<float>(1 + seed % 5);
    SCOPED_TRACE(problem.description);
    Gallery gallery = make_gallery(problem.rows.dim, metric);
    const Labels labels = fill(gallery, problem.rows, 45, kLabels, random);
    const Answers ranking = distinct(rank_all(problem), labels);
    const float threshold = ranking[0][random.below(ranking[0].size())].score;

    const Matches matches =
        gallery.identify(problem.queries.view(), threshold, {.one_to_one = true});
    std::set<Key> given;
    double total = 0;
    for (const Match& match : matches) {
      if (match.reason != Reason::match) continue;
      EXPECT_TRUE(given.insert(match.label).second);
      EXPECT_FALSE(better(metric, threshold, match.score));
      total += std::abs(double{match.score} - threshold);
    }
    EXPECT_NEAR(
        total, largest_total(within(ranking, metric, threshold), labels, kLabels, threshold), 1e-9);

    for (std::size_t query = 0; query < ranking.size(); ++query) {
      const Answer& best = ranking[query];
      const Match match = matches[query];
      if (match.reason != Reason::match) {
        EXPECT_EQ(match.reason,
                  better(metric, threshold, best[0].score) ? Reason::threshold : Reason::taken);
        EXPECT_EQ(match.id, best[0].id);
        continue;
      }
      const auto own = std::ranges::find(best, Entry{match.id.integer(), match.score});
      const auto free = std::ranges::find_if(
          best, [&](const Entry& entry) { return !given.contains(label_of(labels, entry)); });
      ASSERT_TRUE(own < free);
      EXPECT_EQ(match.label, label_of(labels, *own));
      EXPECT_EQ(match.runner_up_label, free != best.end() ? label_of(labels, *free) : Key());
    }
  }
}

TEST_P(Conformance, OneToOneLooksAsDeepAsTheFrameIsLarge) {
  const Problem problem = make_problem("gaussian", Metric::dot, {100, 1, 4}, 3);
  const Answer ranking = rank_all(problem)[0];
  Gallery gallery = make_gallery(4, Metric::dot);
  gallery.add(problem.rows.view(), {.labels = Keys::consecutive(0, 100)});
  const MatrixView copies = MatrixView::strided(problem.queries.values.data(), 70, 4, 0);
  // So low a threshold must not drown the scores' differences.
  const Matches matches = gallery.identify(copies, -1e30F, {.one_to_one = true});
  std::set<Key> wanted;
  for (std::size_t rank = 0; rank < 70; ++rank) wanted.insert(ranking[rank].id);
  const Keys given = matches.labels();
  EXPECT_EQ(std::set<Key>(given.begin(), given.end()), wanted);
  EXPECT_EQ(matches.runner_up_labels(), Keys(std::vector(70, ranking[70].id)));
}

TEST_P(Conformance, OneToOneBreaksTiesByIdAndMeasuresMarginsToFreeLabels) {
  Gallery gallery = make_gallery(1, Metric::l2);
  gallery.add({{0}, {2}, {4}}, {.labels = Keys{"a", "b", "c"}});
  EXPECT_EQ(gallery.identify({{4}, {1}}, 5, {.one_to_one = true}).labels(), (Keys{"c", "a"}));
  const IdentifyOptions options{.margin = 1, .one_to_one = true};
  EXPECT_EQ(gallery.identify({{2}, {1}}, 5, options).labels(), (Keys{"b", "a"}));
  EXPECT_EQ(gallery.identify({{4}, {1}}, 5, options)[1].reason, Reason::margin);
}

}  // namespace
}  // namespace truenear::test

#include <set>

#include "conformance/fixture.hpp"

namespace truenear::test {
namespace {

TEST_P(Conformance, FilterReachesTheFarthestRow) {
  Gallery gallery = make_gallery(1, Metric::l2);
  gallery.add({{1}, {2}, {9}}, {.labels = Keys{"near", "near", "far"}});
  const Answers farthest{{{2, 9}}};
  EXPECT_TRUE(same_bits(gallery.search({{0}}, 1, {.only_ids = Keys{2}}), farthest));
  EXPECT_TRUE(same_bits(gallery.search({{0}}, 1, {.only_labels = Keys{"far"}}), farthest));
  EXPECT_TRUE(same_bits(gallery.search({{0}}, 1, {.exclude_ids = Keys{0, 1}}), farthest));
}

TEST_P(Conformance, FiltersTakeEmptyUnknownAndRepeatedEntries) {
  Gallery gallery = make_gallery(1, Metric::l2);
  gallery.add({{1}, {2}, {3}}, {.labels = Keys{7, std::nullopt, 0}});
  const auto passing = [&](const SearchOptions& options) {
    return gallery.search({{0}}, 9, options).ids();
  };
  EXPECT_EQ(passing({.only_ids = Keys{}}), Keys{});
  EXPECT_EQ(passing({.only_labels = Keys{}}), Keys{});
  EXPECT_EQ(passing({.exclude_ids = Keys{}}), (Keys{0, 1, 2}));
  EXPECT_EQ(passing({.only_ids = Keys{2, 99, 2, -1}}), Keys{2});
  EXPECT_EQ(passing({.exclude_ids = Keys{0, 99, 0}}), (Keys{1, 2}));
  EXPECT_EQ(passing({.only_labels = Keys{0, 99}}), Keys{2});
  EXPECT_EQ(passing({.only_labels = Keys{std::nullopt}}), Keys{1});
  EXPECT_EQ(passing({.only_labels = Keys{std::nullopt, 7}}), (Keys{0, 1}));
}

std::set<std::int64_t> sample(std::int64_t count, double share, Random& random) {
  std::set<std::int64_t> chosen;
  for (std::int64_t i = 0; i < count; ++i) {
    if (random.uniform(0, 1) < share) chosen.insert(i);
  }
  return chosen;
}

// By the filter's share and the number of queries, cpu scans a panel, copies rows out of it, or has
// them rescored unseen. Three adds make three segments.
TEST_P(Conformance, SparseFiltersAreExact) {
  for (const std::size_t queries : {1U, 4U, 40U}) {
    const Problem problem = make_problem("gaussian", Metric::l2, {3000, queries, 130}, 1);
    const Answers ranking = rank_all(problem);
    Gallery gallery = make_gallery(problem.rows.view(0, 200), problem.metric);
    gallery.add(problem.rows.view(200, 700));
    gallery.add(problem.rows.view(900, 2100));
    Random random(queries);
    for (const double share : {0.01, 0.05, 0.2, 0.5}) {
      const auto ids = sample(3000, share, random);
      const Answers eligible = only(ranking, [&](std::int64_t id) { return ids.contains(id); });
      for (const std::size_t k : {5U, 64U}) {
        EXPECT_TRUE(same_bits(gallery.search(problem.queries.view(), k, {.only_ids = ids}),
                              top(eligible, k)))
            << problem.description << ", share " << share;
      }
    }
  }
}

TEST_P(Conformance, FiltersCombine) {
  constexpr std::int64_t kRows = 2500;
  constexpr std::int64_t kLabels = 11;
  std::vector<std::int64_t> labels;
  for (std::int64_t id = 0; id < kRows; ++id) labels.push_back(id % kLabels);

  for (std::uint64_t seed = 0; seed < seed_count(); ++seed) {
    Random random(seed);
    for (const Metric metric : kMetrics) {
      const Problem problem =
          make_problem("gaussian", metric, {kRows, 1 + random.below(6), 18}, seed);
      const Answers ranking = rank_all(problem);
      const float threshold = ranking[0][kRows / 4].score;
      Gallery gallery = make_gallery(problem.rows.dim, metric);
      gallery.add(problem.rows.view(), {.labels = labels});

      for (unsigned filters = 0; filters < 8; ++filters) {
        SCOPED_TRACE(problem.description + ", filters " + std::to_string(filters));
        const auto ids = sample(kRows, random.below(2) == 0 ? 0.005 : 0.7, random);
        const auto wanted_labels = sample(kLabels, 0.5, random);
        const auto excluded = sample(kRows, 0.4, random);
        SearchOptions options;
        if ((filters & 1U) != 0) options.only_ids = ids;
        if ((filters & 2U) != 0) options.only_labels = wanted_labels;
        if ((filters & 4U) != 0) options.exclude_ids = excluded;
        const Answers eligible = only(ranking, [&](std::int64_t id) {
          return (!options.only_ids || ids.contains(id)) &&
                 (!options.only_labels || wanted_labels.contains(id % kLabels)) &&
                 (!options.exclude_ids || !excluded.contains(id));
        });

        const Result result = gallery.search(problem.queries.view(), 10, options);
        EXPECT_TRUE(same_bits(result, top(eligible, 10)));
        EXPECT_EQ(result.stats().rows_scanned, eligible.size() * eligible[0].size());
        EXPECT_TRUE(same_bits(gallery.search_range(problem.queries.view(), threshold, options),
                              within(eligible, metric, threshold)));
      }
    }
  }
}

}  // namespace
}  // namespace truenear::test

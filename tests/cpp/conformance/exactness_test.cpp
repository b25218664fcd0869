// Ids and scores have the oracle's bits on data that is made to hurt.
#include <cmath>

#include "conformance/fixture.hpp"

namespace truenear::test {
namespace {

TEST_P(Conformance, ExactOnHurtfulData) {
  for (std::uint64_t seed = 0; seed < seed_count(); ++seed) {
    Random random(seed);
    for (const std::string& kind : data_kinds()) {
      for (const Metric metric : kMetrics) {
        expect_exact(
            make_problem(kind, metric, {600 + random.below(900), 1, 1 + random.below(200)}, seed));
        expect_exact(make_problem(
            kind, metric, {1 + random.below(600), 2 + random.below(12), 1 + random.below(150)},
            seed));
        if (HasFailure()) return;
      }
    }
  }
}

TEST_P(Conformance, ExactAtEveryEdgeOfATile) {
  const std::vector<std::string> kinds = data_kinds();
  std::vector<std::size_t> sizes{1, 2, 6};
  for (const std::size_t edge : {4U, 8U, 16U, 32U, 64U, 128U, 256U}) {
    sizes.insert(sizes.end(), {edge - 1, edge, edge + 1});
  }
  for (std::uint64_t seed = 0; seed < seed_count(); ++seed) {
    Random random(seed);
    for (const std::size_t size : sizes) {
      for (const Shape shape : {Shape{size, 3, 19}, Shape{35, size, 19}, Shape{99, 5, size}}) {
        for (const std::string& kind :
             {std::string("gaussian"), kinds[random.below(kinds.size())]}) {
          expect_exact(make_problem(kind, kMetrics[random.below(kMetrics.size())], shape, seed));
          if (HasFailure()) return;
        }
      }
    }
  }
}

TEST_P(Conformance, ExactInTheLargestDimensions) {
  for (std::uint64_t seed = 0; seed < seed_count(); ++seed) {
    for (const Metric metric : kMetrics) {
      expect_exact(make_problem("gaussian", metric, {70, 5, 4097}, seed));
      expect_exact(make_problem("extreme_codes", metric, {12, 2, TN_MAX_DIM - 1}, seed));
      expect_exact(make_problem("largest_values", metric, {12, 2, TN_MAX_DIM}, seed));
    }
  }
}

TEST_P(Conformance, ExactOverManyRows) {
  for (std::uint64_t seed = 0; seed < seed_count(); ++seed) {
    expect_exact(make_problem("worst_to_best", Metric::dot, {70001, 2, 9}, seed));
    expect_exact(make_problem("drifting_mean", Metric::l2, {70001, 2, 9}, seed));
    expect_exact(make_problem("all_rows_equal", Metric::cosine, {20001, 2, 9}, seed));
  }
}

// A large k guesses its cutoff from some runs of 32 rows. Here each run holds one query's best
// rows, so the guess is too high for the queries whose run was sampled. Whole numbers make rows tie
// at it.
TEST_P(Conformance, ExactWhenASampleMisleads) {
  constexpr std::size_t kRuns = 75;
  for (const Metric metric : kMetrics) {
    Problem problem = make_problem("many_ties", metric, {32 * kRuns, 1, 8}, 1);
    problem.queries = gaussian(kRuns, 8, 2);
    for (float& value : problem.queries.values) value = std::round(8 * value);
    for (std::size_t index = 0; index < problem.rows.values.size(); ++index) {
      problem.rows.values[index] += problem.queries.row(index / 8 / 32)[index % 8];
    }
    const Answers ranking = rank_all(problem);
    const Gallery gallery = make_gallery(problem.rows.view(), metric);
    for (const std::size_t k : {64U, 150U}) {
      EXPECT_TRUE(same_bits(gallery.search(problem.queries.view(), k), top(ranking, k)));
    }
  }
}

// The lowest ids lie inside the gallery, so that no order of scanning meets the winners first.
TEST_P(Conformance, IdsDecideAmongEqualRows) {
  constexpr std::int64_t kRows = 9000;
  std::vector<std::int64_t> ids;
  Labels labels;
  for (std::int64_t row = 0; row < kRows; ++row) {
    ids.push_back((kRows + kRows / 3 - row) % kRows);
    labels.emplace_back(row / 7);
  }
  Labels in_order;
  for (const std::int64_t id : ids) in_order.push_back(labels[static_cast<std::size_t>(id)]);
  for (const Metric metric : {Metric::cosine, Metric::l2}) {
    const Problem problem = make_problem("all_rows_equal", metric, {kRows, 2, 5}, 1);
    const Answers ranking = rank_all(problem, ids);
    Gallery gallery = make_gallery(5, metric);
    gallery.add(problem.rows.view(), {.ids = ids, .labels = in_order});
    for (const std::size_t k : {3U, 100U}) {
      EXPECT_TRUE(same_bits(gallery.search(problem.queries.view(), k), top(ranking, k)));
      EXPECT_TRUE(same_bits(gallery.search(problem.queries.view(), k, {.distinct = true}),
                            top(distinct(ranking, labels), k)));
    }
  }
}

TEST_P(Conformance, RangeTakesEveryThreshold) {
  constexpr float kLargest = std::numeric_limits<float>::max();
  for (const Metric metric : kMetrics) {
    const Problem problem = make_problem("many_ties", metric, {200, 4, 3}, 1);
    const Gallery gallery = make_gallery(problem.rows.view(), metric);
    const Answers ranking = rank_all(problem);
    for (const float threshold : {-kLargest, -1.0F, -1e-45F, -0.0F, 0.0F, 1e-45F, 0.99999994F, 1.0F,
                                  1.0000001F, kLargest}) {
      EXPECT_TRUE(same_bits(gallery.search_range(problem.queries.view(), threshold),
                            within(ranking, metric, threshold)))
          << problem.description << ", threshold " << threshold;
    }
  }
}

}  // namespace
}  // namespace truenear::test

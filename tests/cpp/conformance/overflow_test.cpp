// More candidates than a device has room to list in one trip.
#include "conformance/fixture.hpp"

namespace truenear::test {
namespace {

// Two rows in three are copies of the first, and the first few queries are next to it.
Problem flooded_problem(Shape shape, std::size_t flooded_queries) {
  Problem problem = make_problem("gaussian", Metric::l2, shape, 1);
  for (std::size_t column = 0; column < shape.dim; ++column) {
    const float common = problem.rows.values[column] = 9;
    for (std::size_t row = shape.rows / 3; row < shape.rows; ++row)
      problem.rows.values[row * shape.dim + column] = common;
    for (std::size_t query = 0; query < flooded_queries; ++query)
      problem.queries.values[query * shape.dim + column] += common;
  }
  return problem;
}

TEST_P(Conformance, SurvivesListsThatOverflow) {
  // The list of one query among many, all lists together, and that of a query alone.
  for (const auto& [shape, flooded] :
       {std::pair{Shape{9000, 70, 3}, 1U}, {Shape{9000, 20, 3}, 20U}, {Shape{110'000, 1, 3}, 1U}}) {
    const Problem problem = flooded_problem(shape, flooded);
    const Answers ranking = rank_all(problem);
    const Gallery gallery = make_gallery(problem.rows.view(), problem.metric, 2);
    const Result best = gallery.search(problem.queries.view());
    EXPECT_TRUE(same_bits(best, top(ranking, 10)));
    EXPECT_NE(best.stats().round_trips, 1U);
    const float threshold = ranking[0][0].score;
    EXPECT_TRUE(same_bits(gallery.search_range(problem.queries.view(), threshold),
                          within(ranking, problem.metric, threshold)));
  }
}

TEST_P(Conformance, SurvivesAnOverflowBesideQueriesThatFindNothing) {
  Problem problem = make_problem("gaussian", Metric::cosine, {3000, 100, 4}, 2);
  for (std::size_t row = 0; row < 3000; ++row) problem.rows.values[row * 4] = 50;
  for (std::size_t query = 0; query < 100; ++query)
    problem.queries.values[query * 4] = query < 50 ? 50 : -50;
  const Gallery gallery = make_gallery(problem.rows.view(), problem.metric, 2);
  EXPECT_TRUE(same_bits(gallery.search_range(problem.queries.view(), 0.5F),
                        within(rank_all(problem), problem.metric, 0.5F)));
}

// Each segment is a cluster of its own, and the queries are in the last.
TEST_P(Conformance, TakesFewTripsForRowsThatCameSorted) {
  Problem problem = make_problem("gaussian", Metric::l2, {size_t{3} * 65536, 3, 4}, 3);
  for (std::size_t row = 0; row < problem.rows.size(); ++row)
    problem.rows.values[row * 4 + row / 65536] += 20;
  for (std::size_t query = 0; query < 3; ++query) problem.queries.values[query * 4 + 2] += 20;
  const Result result =
      make_gallery(problem.rows.view(), problem.metric, 2).search(problem.queries.view());
  EXPECT_TRUE(same_bits(result, top(rank_all(problem), 10)));
  // Codes that are streamed take a trip for each segment.
  EXPECT_LE(result.stats().round_trips, std::getenv("TRUENEAR_DEVICE_MEMORY") == nullptr ? 1U : 9U);
}

}  // namespace
}  // namespace truenear::test

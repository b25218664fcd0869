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

}  // namespace
}  // namespace truenear::test

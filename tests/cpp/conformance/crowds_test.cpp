// Answers keep the oracle's bits where the codes leave many rows: crowds of like rows, and long
// answers.
#include <tuple>

#include "conformance/fixture.hpp"

namespace truenear::test {
namespace {

constexpr std::size_t kDim = 40;
constexpr std::size_t kRows = 4300;
constexpr std::size_t kQueries = 26;

// Each vector is one of some centres, plus noise of this size.
Problem crowds(Metric metric, std::size_t count, float spread) {
  const Table centres = gaussian(count, kDim, 1);
  Problem problem{metric, gaussian(kRows, kDim, 2), gaussian(kQueries, kDim, 3),
                  std::to_string(count) + " crowds, spread " + std::to_string(spread)};
  Random random(4);
  for (Table* table : {&problem.rows, &problem.queries}) {
    for (std::size_t row = 0; row < table->size(); ++row) {
      const std::span<const float> centre = centres.row(random.below(count));
      for (std::size_t column = 0; column < kDim; ++column) {
        float& value = table->values[row * kDim + column];
        value = centre[column] + spread * value;
      }
    }
  }
  return problem;
}

class Crowds : public Conformance {};

INSTANTIATE_TEST_SUITE_P(Kernels, Crowds, testing::ValuesIn(cpu_configurations()),
                         testing::PrintToStringParamName());

TEST_P(Crowds, KeepTheirBitsWithAndWithoutLayouts) {
  // Ties go by ids, which are in no order here.
  const std::vector<std::size_t> order = Random(5).permutation(kRows);
  const std::vector<std::int64_t> ids(order.begin(), order.end());
  Labels labels;
  for (std::size_t id = 0; id < kRows; ++id) labels.emplace_back(id % 4 == 0 ? id % 100 : 1);
  Labels row_labels;
  for (const std::size_t id : order) row_labels.push_back(labels[id]);
  std::vector<std::int64_t> few(ids.begin(), ids.begin() + 90);
  std::ranges::sort(few);

  for (const auto& [metric, count, spread] : {std::tuple{Metric::cosine, 1U, 0.0F},
                                              {Metric::l2, 3U, 0.0F},
                                              {Metric::cosine, 3U, 1e-4F},
                                              {Metric::dot, 2U, 1e-5F},
                                              {Metric::l2sq, 2U, 1e-2F}}) {
    const Problem problem = crowds(metric, count, spread);
    SCOPED_TRACE(problem.description);
    const MatrixView queries = problem.queries.view();
    const Answers ranking = rank_all(problem, ids);
    Gallery gallery = make_gallery(kDim, metric, count);
    gallery.add(problem.rows.view(), {.ids = ids, .labels = row_labels});
    for (int round = 0; round < 2; ++round, gallery.optimize()) {
      for (const std::size_t k : {10U, 200U})
        EXPECT_TRUE(same_bits(gallery.search(queries, k), top(ranking, k)));
      const float threshold = ranking[0][500].score;
      EXPECT_TRUE(
          same_bits(gallery.search_range(queries, threshold), within(ranking, metric, threshold)));
      EXPECT_TRUE(same_bits(gallery.search(queries, 5, {.distinct = true}),
                            top(distinct(ranking, labels), 5)));
      const auto is_among_few = [&](std::int64_t id) {
        return std::ranges::binary_search(few, id);
      };
      EXPECT_TRUE(same_bits(gallery.search(queries, 3, {.only_ids = few}),
                            top(only(ranking, is_among_few), 3)));
    }
  }
}

// Their coding errors are large beside the spread of their scores, and all their stages are narrow.
TEST_P(Crowds, OfLongRowsKeepTheirBits) {
  for (const std::size_t dim : {2048U, 3001U, 32768U}) {
    expect_exact(make_problem("gaussian", Metric::cosine, {dim < 4096 ? 400U : 70U, 5, dim}, dim));
  }
}

TEST_P(Crowds, AreToldApartWithoutTheDefinedScore) {
  const Problem problem = crowds(Metric::l2sq, 2, 1e-2F);
  const Gallery gallery = make_gallery(problem.rows.view(), problem.metric, 1);
  EXPECT_LT(gallery.search(problem.queries.view()).stats().rows_rescored, kQueries * kRows / 20);
  EXPECT_LT(gallery.search(problem.queries.view(0, 1)).stats().rows_rescored, kRows / 20);
}

TEST_P(Crowds, OfCopiesLoseTheirTiesTogether) {
  const Problem problem = crowds(Metric::dot, 1, 0);
  const Gallery gallery = make_gallery(problem.rows.view(), problem.metric, 1);
  EXPECT_LT(gallery.search(problem.queries.view()).stats().rows_rescored, kQueries * kRows * 3 / 4);
}

}  // namespace
}  // namespace truenear::test

// Rows that are stored in other types than float32.
#include <cmath>
#include <numeric>

#include "conformance/fixture.hpp"

namespace truenear::test {
namespace {

// Nothing if the back end has no kernel for the type, which it must then say.
std::optional<Gallery> make_typed(const Configuration& configuration, std::size_t dim,
                                  Metric metric, DType dtype) {
  const ScopedVariable isa("TRUENEAR_ISA", configuration.isa);
  try {
    return Gallery(dim, metric, {.backend = configuration.backend, .dtype = dtype});
  } catch (const Error& error) {
    EXPECT_TRUE(holds(error.what(), {configuration.backend.c_str(), dtype_name(dtype).data()}));
    EXPECT_TRUE(configuration.backend == "example" || dtype == DType::bit) << error.what();
    EXPECT_NE(configuration.backend, "cpu");
    return std::nullopt;
  }
}

Table values_of(const Gallery& gallery) {
  const Rows rows = gallery.rows();
  return {gallery.dim(), {rows.vectors().begin(), rows.vectors().end()}};
}

TEST_P(Conformance, NarrowRowsScoreAsTheirFloat32Copy) {
  std::uint64_t seed = 0;
  for (const DType dtype : {DType::float16, DType::bfloat16, DType::int8, DType::uint8}) {
    for (const Metric metric : kMetrics) {
      Problem problem = make_problem("gaussian", metric, {700, 9, 37 + 13 * (seed % 5)}, ++seed);
      SCOPED_TRACE(std::string(dtype_name(dtype)) + ", " + problem.description);
      auto gallery = make_typed(GetParam(), problem.rows.dim, metric, dtype);
      if (!gallery) continue;
      if (dtype == DType::int8 || dtype == DType::uint8) {
        const float middle = dtype == DType::int8 ? 0 : 128;
        for (float& value : problem.rows.values)
          value = middle + std::clamp(std::round(50 * value), -128.0F, 127.0F);
        for (float& value : problem.queries.values) value = middle + 50 * value;
      }
      gallery->add(problem.rows.view());
      problem.rows = values_of(*gallery);
      const Answers ranking = rank_all(problem);
      const MatrixView queries = problem.queries.view();
      const float threshold = ranking.back()[90].score;
      for (const bool is_optimized : {false, true}) {
        if (is_optimized) gallery->optimize();
        EXPECT_TRUE(same_bits(gallery->search(queries, 10), top(ranking, 10)));
        EXPECT_TRUE(same_bits(gallery->search_range(queries, threshold),
                              within(ranking, metric, threshold)));
        EXPECT_TRUE(accurate(gallery->scores(queries), problem));
      }

      const Rows stored = gallery->get_stored(gallery->ids());
      const MatrixView typed(dtype, stored.elements().data(), stored.size(), stored.dim());
      auto copy = make_typed(GetParam(), problem.rows.dim, metric, dtype);
      if (copy) copy->add(typed);
      EXPECT_TRUE(copy && Contents(*copy) == Contents(*gallery));
    }
  }
}

Table random_bits(std::size_t rows, std::size_t dim, Random& random) {
  Table table{dim, std::vector<float>(rows * dim)};
  for (std::size_t row = 0; row < rows; ++row) {
    // From rows of zeros to rows of ones.
    const std::size_t eighths = random.below(9);
    for (std::size_t bit = 0; bit < dim; ++bit)
      table.values[row * dim + bit] = random.below(8) < eighths ? 1 : 0;
  }
  return table;
}

Answers rank_bits(const Table& rows, const Table& queries, Metric metric) {
  Answers ranking(queries.size());
  for (std::size_t query = 0; query < queries.size(); ++query) {
    const std::span<const float> bits = queries.row(query);
    for (std::size_t row = 0; row < rows.size(); ++row) {
      const float* other = rows.row(row).data();
      const auto count = [&](auto test) {
        return std::inner_product(bits.begin(), bits.end(), other, 0.0, std::plus{}, test);
      };
      const double differing = count(std::not_equal_to{});
      const double either = metric == Metric::jaccard ? count(std::logical_or{}) : 1;
      ranking[query].push_back(
          {static_cast<std::int64_t>(row), static_cast<float>(differing / std::max(either, 1.0))});
    }
    std::ranges::stable_sort(ranking[query], {}, &Entry::score);
  }
  return ranking;
}

TEST_P(Conformance, BitsAreExact) {
  Random random(1);
  for (const std::size_t dim : {1U, 13U, 64U, 128U, 200U, 256U, 520U, 2100U}) {
    for (const Metric metric : {Metric::hamming, Metric::jaccard}) {
      SCOPED_TRACE(std::to_string(dim) + " bits, " + std::string(metric_name(metric)));
      auto gallery = make_typed(GetParam(), dim, metric, DType::bit);
      if (!gallery) return;
      const Table rows = random_bits(dim < 256 ? 700 : 150, dim, random);
      const Table queries = random_bits(7, dim, random);
      // The second add starts inside a panel.
      gallery->add(rows.view(0, 70));
      gallery->add(rows.view(70, rows.size() - 70));
      gallery->remove({3});
      const Answers ranking =
          only(rank_bits(rows, queries, metric), [](std::int64_t id) { return id != 3; });
      for (const std::size_t k : {1U, 67U})
        EXPECT_TRUE(same_bits(gallery->search(queries.view(), k), top(ranking, k)));
      const float threshold = ranking.back()[20].score;
      EXPECT_TRUE(same_bits(gallery->search_range(queries.view(), threshold),
                            within(ranking, Metric::l2, threshold)));
      EXPECT_TRUE(same_bits(
          gallery->search(queries.view(), 2, {.only_ids = Keys{3, 5, 69, 140}}),
          top(only(ranking, [](auto id) { return id == 5 || id == 69 || id == 140; }), 2)));
    }
  }
}

}  // namespace
}  // namespace truenear::test

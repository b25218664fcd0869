// The oracle judges every other test, so it is checked against plainer and wider arithmetic.
#include "support/oracle.hpp"

#include <gtest/gtest.h>

#include <cmath>

namespace truenear::test {
namespace {

TEST(Oracle, AgreesWithLongDouble) {
  for (const std::string& kind : data_kinds()) {
    const Problem problem = make_problem(kind, Metric::cosine, {20, 1, 101}, 1);
    const auto query = problem.queries.row(0);
    for (std::size_t i = 0; i < problem.rows.size(); ++i) {
      const auto row = problem.rows.row(i);
      long double dot = 0;
      long double distance = 0;
      long double query_square = 0;
      long double row_square = 0;
      for (std::size_t j = 0; j < row.size(); ++j) {
        const long double q = query[j];
        const long double x = row[j];
        dot += q * x;
        distance += (q - x) * (q - x);
        query_square += q * q;
        row_square += x * x;
      }
      const long double norms = std::sqrt(query_square * row_square);
      constexpr long double kTolerance = 1e-14L;
      ASSERT_LE(std::abs(merit(Metric::dot, query, row) - dot), kTolerance * norms) << kind;
      ASSERT_LE(std::abs(merit(Metric::cosine, query, row) - dot / norms), kTolerance) << kind;
      ASSERT_LE(std::abs(merit(Metric::l2sq, query, row) + distance), kTolerance * distance)
          << kind;
      ASSERT_FLOAT_EQ(score(Metric::l2, query, row), static_cast<float>(std::sqrt(distance)))
          << kind;
    }
  }
}

// A 1 between two huge terms that cancel survives only if they meet before it joins either.
TEST(Oracle, AddsInTheDefinedOrder) {
  const auto sum = [](std::size_t minus_at, std::size_t one_at) {
    std::vector<float> row(48);
    row[0] = 1e15F;
    row[minus_at] = -1e15F;
    row[one_at] = 1e-15F;
    return score(Metric::dot, std::vector<float>(48, 1e15F), row);
  };
  EXPECT_FLOAT_EQ(sum(16, 32), 1);
  EXPECT_FLOAT_EQ(sum(32, 16), 0);
  for (const std::size_t half : {8U, 4U, 2U}) {
    EXPECT_FLOAT_EQ(sum(half, half / 2), 1);
    EXPECT_FLOAT_EQ(sum(half / 2, half), 0);
  }
}

}  // namespace
}  // namespace truenear::test

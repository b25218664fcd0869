// Every machine must give these bits. They were computed from the definition in docs/exactness.md,
// not by the library, and must never change.
#include <cmath>

#include "conformance/fixture.hpp"

namespace truenear::test {
namespace {

struct Golden {
  Metric metric;
  std::size_t dim;
  bool cancels;
  Entry best[2];  // of the first query and of the last
};

constexpr Golden kGolden[] = {
#include "conformance/golden_scores.inc"
};

// A 24-bit integer times a power of two is the same float everywhere.
Table exact_values(std::size_t count, std::size_t dim, Random& random) {
  Table table{dim, std::vector<float>(count * dim)};
  for (float& value : table.values) {
    const int integer = static_cast<int>(random.below(1U << 24U)) - (1 << 23);
    value = std::ldexp(static_cast<float>(integer), -20 - static_cast<int>(random.below(4)));
  }
  return table;
}

// Two huge products that cancel leave float64's rounding, and so the order of the sum, in the
// score.
void set_ends(Table& table, float first, float last) {
  for (std::size_t row = 0; row < table.size(); ++row) {
    table.values[row * table.dim] = first;
    table.values[(row + 1) * table.dim - 1] = last;
  }
}

TEST_P(Conformance, GivesTheGoldenScores) {
  for (const Golden& golden : kGolden) {
    Random random(golden.dim);
    Table rows = exact_values(70, golden.dim, random);
    Table queries = exact_values(7, golden.dim, random);
    if (golden.cancels) {
      set_ends(rows, 0x1p22F, -0x1p22F);
      set_ends(queries, 0x1p22F, 0x1p22F);
    }
    const Answers found =
        answers(make_gallery(rows.view(), golden.metric).search(queries.view(), 1));
    EXPECT_TRUE(same_bits({found.front(), found.back()}, {{golden.best[0]}, {golden.best[1]}}))
        << "line " << &golden - kGolden + 1 << " of the table";
  }
}

}  // namespace
}  // namespace truenear::test

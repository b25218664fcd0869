// Tests the bounds of the float32 check on every pair of a query and a row. tests/mutation shows
// that these tests bite.
#include "search/float_check.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "base/bits.hpp"
#include "support/oracle.hpp"

namespace truenear::test {
namespace {

using core::kTileRows;
using core::TileCheck;

// Calls visit(bound, merit, check, query, row) for each pair and each of the two checks.
template <class Visit>
void for_each_bound(const Problem& problem, core::Isa isa, const Visit& visit) {
  const auto metric = static_cast<tn_metric>(problem.metric);
  const std::size_t dim = problem.rows.dim;
  const core::Scorer scorer(metric, dim, isa);
  const core::RowCheck row_check(metric, dim, isa);
  TileCheck tile(metric, dim, isa);
  for (std::size_t first = 0; first < problem.rows.size(); first += kTileRows) {
    const std::size_t count = std::min(kTileRows, problem.rows.size() - first);
    std::array<const float*, kTileRows> rows{};
    for (std::size_t row = 0; row < count; ++row)
      rows.at(row) = problem.rows.row(first + row).data();
    // Every other tile has holes, and its queries ask about different rows.
    const bool is_whole = first % (2 * kTileRows) == 0;
    const std::uint32_t present =
        UINT32_MAX >> (kTileRows - count) & (is_whole ? UINT32_MAX : 0xB70FF6DBU);
    tile.load(rows, present);
    for (std::size_t start = 0; start < problem.queries.size();
         start += TileCheck::kQueriesAtOnce) {
      std::vector<TileCheck::Question> questions(
          std::min(TileCheck::kQueriesAtOnce, problem.queries.size() - start));
      const auto asked = [&](std::size_t index) {
        return present & (is_whole ? UINT32_MAX : 0x0FF00FFFU << index);
      };
      for (std::size_t index = 0; index < questions.size(); ++index) {
        const core::Query query = scorer.prepare(problem.queries.row(start + index).data());
        questions[index] = {query, scorer.merit(query, tile.anchor()), -HUGE_VAL, asked(index), {}};
      }
      tile.answer(questions);
      for (std::size_t index = 0; index < questions.size(); ++index) {
        const TileCheck::Question& question = questions[index];
        ASSERT_EQ(question.rows, asked(index)) << "a bound is NaN, and so is under merit";
        core::for_each_bit(question.rows, [&](std::uint32_t row) {
          const double truth = merit(problem.metric, problem.queries.row(start + index),
                                     problem.rows.row(first + row));
          // The first two share their row's loads, and the third goes alone.
          std::array<core::Pairing, 3> pairings{};
          pairings.fill({question.query, rows.at(row)});
          pairings.at(row % 2).query = questions[0].query;
          core::RowsAhead none;
          row_check.write_bounds(pairings, none);
          visit(pairings.at(1 - row % 2).value, truth, "shared row", start + index, first + row);
          visit(pairings[2].value, truth, "row", start + index, first + row);
          visit(question.bounds.at(row), truth, "tile", start + index, first + row);
          EXPECT_TRUE((tile.copies() >> row) % 2 == 0 || truth == question.anchor_merit);
        });
      }
    }
  }
}

testing::AssertionResult holds(const Problem& problem) {
  testing::AssertionResult result = testing::AssertionSuccess();
  for (const core::Isa isa : {core::Isa::kPortable, core::best_isa()}) {
    for_each_bound(
        problem, isa,
        [&](double bound, double truth, const char* check, std::size_t query, std::size_t row) {
          if (bound >= truth || !result) return;
          result = testing::AssertionFailure()
                   << problem.description << ", query " << query << ", row " << row << ": the "
                   << check << "'s bound " << bound << " is under merit " << truth << " by "
                   << truth - bound;
        });
  }
  return result;
}

// Value j of vector i is value(i, j). The queries come after the rows.
template <class Value>
Problem made(const std::string& name, Metric metric, Shape shape, const Value& value) {
  Problem problem{metric,
                  {shape.dim, {}},
                  {shape.dim, {}},
                  name + ", metric " + std::to_string(static_cast<int>(metric))};
  for (std::size_t index = 0; index < shape.rows + shape.queries; ++index) {
    for (std::size_t column = 0; column < shape.dim; ++column) {
      (index < shape.rows ? problem.rows : problem.queries)
          .values.push_back(static_cast<float>(value(index, column)));
    }
  }
  return problem;
}

TEST(FloatCheck, HoldsOnDataMadeToHurt) {
  std::uint64_t seed = 0;
  for (const std::string& kind : data_kinds()) {
    for (const Metric metric : kMetrics) {
      for (const std::size_t dim : {1U, 7U, 8U, 31U, 33U, 100U, 520U}) {
        ASSERT_TRUE(holds(make_problem(kind, metric, {70, 7, dim}, ++seed)));
      }
    }
  }
}

// Rows around one centre, and queries among them, near them and far off. The scales reach from
// where every product underflows to the limit on magnitudes.
TEST(FloatCheck, HoldsAtEveryScaleAndSpread) {
  constexpr Shape kShape{64, 6, 19};
  Random random(1);
  for (const Metric metric : kMetrics) {
    for (const double row_scale : {1e-42, 1e-23, 2e-23, 1e-20, 1e-12, 1.0, 1e14}) {
      for (const double query_scale : {1e-42, 1e-23, 1e-12, 1.0, 1e14}) {
        for (const double spread : {1e-7, 1e-3, 0.9, 3.0}) {
          ASSERT_TRUE(holds(made("scales", metric, kShape,
                                 [&](std::size_t index, std::size_t column) {
                                   const bool is_row = index < kShape.rows;
                                   const double own_spread =
                                       is_row || index % 2 == 0 ? spread : 0.9;
                                   return (is_row ? row_scale : query_scale) *
                                          (column % 2 == 0 ? 1 : -2) *
                                          (1 + own_spread * random.uniform(-1, 1));
                                 })))
              << row_scale << ' ' << query_scale << ' ' << spread;
        }
      }
    }
  }
}

// Each running sum starts at 1, and then gets terms of about half its last place: those just under
// are all lost, and those just over all count double. The first row is short, and so the anchor.
TEST(FloatCheck, HoldsWhereEveryRoundingGoesOneWay) {
  constexpr Shape kShape{4, 3, 4096};
  for (const Metric metric : kMetrics) {
    for (const std::size_t sums : {8U, 32U}) {
      for (const double term : {0.999, 1.001}) {
        for (const double query_factor : {1.0, -1.0, 1e-9}) {
          ASSERT_TRUE(holds(
              made("one way", metric, kShape,
                   [&](std::size_t index, std::size_t column) {
                     const double value = column < sums ? 1 : std::sqrt(term) * 0x1p-12;
                     return value * (index == 0 ? 0x1p-30 : index < kShape.rows ? 1 : query_factor);
                   })))
              << sums << ' ' << term << ' ' << query_factor;
        }
      }
    }
  }
}

// The same where the product is lost and the row's square overshoots, which add up in a cosine.
TEST(FloatCheck, HoldsWhereBothSumsOfACosineErr) {
  constexpr Shape kShape{4, 3, 4096};
  for (const std::size_t sums : {8U, 32U}) {
    ASSERT_TRUE(holds(made("both sums", Metric::cosine, kShape,
                           [&](std::size_t index, std::size_t column) {
                             const double small = (index < kShape.rows ? 1.001 : 0.998) * 0x1p-12;
                             return (column < sums ? 1 : small) * (index == 0 ? 0x1p-30 : 1);
                           })))
        << sums;
  }
}

// Rows that differ only where their values are tiny leave nothing but float64's rounding.
TEST(FloatCheck, HoldsWhereOnlyFloat64Rounds) {
  constexpr Shape kShape{1024, 15, 64};
  Random random(2);
  for (const Metric metric : kMetrics) {
    for (const std::pair<double, double>& scales :
         {std::pair{3e-9, 1.5e-12}, {1e-6, 1e-11}, {1.0, 1e-14}, {1e9, 1e-11}}) {
      ASSERT_TRUE(holds(made("last places", metric, kShape,
                             [&](std::size_t index, std::size_t column) {
                               if (index >= kShape.rows) return scales.first * random.normal();
                               return column < 48 ? 1 / static_cast<double>(column + 3)
                                                  : scales.second * random.normal();
                             })))
          << scales.first;
    }
  }
}

// Underflow makes the square of the anchor's opposite come out negative.
TEST(FloatCheck, HoldsWhereARowsLengthIsLost) {
  EXPECT_TRUE(holds(made("opposite", Metric::cosine, {2, 1, 8}, [](std::size_t index, std::size_t) {
    return index == 0 ? 1.9e-23 : -1.9e-23;
  })));
}

TEST(FloatCheck, TellsNearDuplicatesApart) {
  constexpr Shape kShape{64, 6, 384};
  const Table centre = gaussian(1, kShape.dim, 3);
  Random random(4);
  for (const Metric metric : kMetrics) {
    const Problem problem = made("near", metric, kShape, [&](std::size_t, std::size_t column) {
      return centre.values[column] / 20 + 5e-5 * random.normal();
    });
    for_each_bound(problem, core::best_isa(),
                   [](double bound, double truth, std::string_view check, std::size_t,
                      std::size_t) { EXPECT_LT(bound - truth, check == "tile" ? 3e-8 : 3e-6); });
  }
}

}  // namespace
}  // namespace truenear::test

// Tests the bound of short codes on every pair of a query and a row. The bases are made by hand,
// since the bound must hold for any, and a fitted one would seldom leave it tight.
#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <functional>

#include "base/pages.hpp"
#include "cpu/query_codes.hpp"
#include "cpu/short/encoder.hpp"
#include "registry/host.hpp"
#include "support/configurations.hpp"
#include "support/environment.hpp"
#include "support/oracle.hpp"

namespace truenear::test {
namespace {

using codes::kPanelRows;
using cpu::Basis;
using Entries = std::function<double(size_t row, size_t column)>;

// l2 and l2sq have the same merit.
constexpr std::array kMerits{Metric::cosine, Metric::dot, Metric::l2sq};
constexpr double kLeastLossRatio = 0x1p-8;

Table table_of(size_t rows, size_t dim, const Entries& entry) {
  Table table{dim, std::vector<float>(rows * dim)};
  for (size_t index = 0; index < rows * dim; ++index) {
    table.values[index] = static_cast<float>(entry(index / dim, index % dim));
  }
  return table;
}

Basis basis_of(size_t size, size_t dim, const Entries& entry) {
  const size_t width = codes::step_count(dim) * codes::kStepDims;
  return {table_of(size, width, entry).values, width};
}

// The first coordinates. The first axis has this length, which is an error unless it is 1.
Basis leading(size_t size, size_t dim, double first_length = 1) {
  return basis_of(size, dim, [=](size_t axis, size_t column) {
    return axis != column ? 0 : axis == 0 ? first_length : 1;
  });
}

// Rows of a Hadamard matrix, so that every term of a projection is rounded.
Basis dense(size_t size, size_t dim) {
  const size_t order = std::bit_floor(dim);
  const double entry = 1 / std::sqrt(order);
  return basis_of(size, dim, [=](size_t axis, size_t column) {
    return column >= order ? 0 : std::popcount(axis & column) % 2 == 0 ? entry : -entry;
  });
}

class ShortBound : public testing::TestWithParam<Configuration> {
 protected:
  void SetUp() override { check_runnable(GetParam()); }
  void TearDown() override { EXPECT_TRUE(IsSkipped() || HasFailure() || pairs_ != 0); }

  // The problem has one panel of rows.
  testing::AssertionResult holds(const Problem& problem, const Basis& basis, double loss_ratio) {
    const size_t dim = problem.rows.dim;
    const cpu::Session session(
        {sizeof(tn_session_config), &core::host(), dim, static_cast<tn_metric>(problem.metric)});
    const codes::Frame frame(problem.rows.values.data(), kPanelRows, dim, session.coder.metric);
    const core::Pages full(codes::Panel::bytes(dim));
    const core::Pages shortened(codes::Panel::bytes(basis.size()));
    session.coder.encode(problem.rows.values.data(), kPanelRows, frame, full.as<std::byte>(), 0, 1);
    cpu::ShortEncoder shortener(session, basis, loss_ratio);
    shortener.encode_rows({full.as<std::byte>(), dim}, 0, kPanelRows, shortened.as<std::byte>());

    codes::Encoder encoder(dim, session.coder.metric, session.coder.isa);
    std::vector<uint32_t> unused(codes::step_count(dim));
    for (size_t query = 0; query < problem.queries.size(); ++query) {
      const codes::QueryTerms terms = encoder.encode_query(
          problem.queries.row(query).data(), frame, session.kernel.query_limits, unused.data());
      shortener.stage_query(encoder.centred(), terms);
    }
    shortener.project_queries();

    cpu::QueryCodes coded;
    coded.reshape(1, basis.size());
    for (size_t query = 0; query < problem.queries.size(); ++query) {
      const auto terms = shortener.encode_query(query, coded.codes(0));
      if (!terms) continue;
      coded.complete(0, *terms);
      std::array<float, kPanelRows> margins{};
      uint32_t passing = 0;
      session.kernel.scan({1, {shortened.as<codes::Panel>()}}, coded.view(0, 1),
                          {margins.data(), 0, &passing});
      for (size_t row = 0; row < kPanelRows; ++row, ++pairs_) {
        const double wanted =
            merit(problem.metric, problem.queries.row(query), problem.rows.row(row));
        const double bound = codes::bound(*terms, margins[row]);
        if (bound >= wanted && margins[row] >= codes::least_margin(*terms, wanted)) continue;
        return testing::AssertionFailure()
               << problem.description << ", " << basis.size() << " axes, loss ratio " << loss_ratio
               << ", query " << query << ", row " << row << ": bound " << bound
               << " is under merit " << wanted;
      }
    }
    return testing::AssertionSuccess();
  }

  // Rows come in opposite pairs, so that centring changes nothing and each error meets both signs.
  void expect_holds(const Basis& basis, const Entries& row, const Entries& query) {
    const size_t dim = basis.width();
    // The small ones take the rows' and the queries' scales under the least normal float32.
    constexpr std::array<std::array<double, 2>, 7> kSizes{{{1, 1},
                                                           {1e12, 1e12},
                                                           {3e-38, 1e12},
                                                           {1e-36, 1e12},
                                                           {1e12, 1e-38},
                                                           {1e12, 1e-18},
                                                           {1e-26, 1e-18}}};
    for (const std::array<double, 2>& sizes : kSizes) {
      const Table rows = table_of(kPanelRows, dim, [&](size_t index, size_t column) {
        return (index % 2 == 0 ? 1 : -1) * sizes[0] * row(index / 2, column);
      });
      const Table queries = table_of(
          4, dim, [&](size_t index, size_t column) { return sizes[1] * query(index, column); });
      for (const Metric metric : kMerits) {
        const Problem problem{
            metric, rows, queries,
            testing::PrintToString(sizes) + ", metric " + std::to_string(static_cast<int>(metric))};
        ASSERT_TRUE(holds(problem, basis, kLeastLossRatio));
      }
    }
  }

 private:
  ScopedVariable isa_{"TRUENEAR_ISA", GetParam().isa};
  size_t pairs_ = 0;
};

constexpr size_t kDim = 132;

// One value in each 16-bit lane, which every kernel codes without loss.
double spokes(size_t /*row*/, size_t column) {
  return column % 64 == 1 || column % 64 == 2 ? 1 : 0;
}
double first_axis(size_t /*row*/, size_t column) { return column == 0 ? 1 : 0; }
// The spokes round to zero, and so are the error.
double error_along_spokes(size_t row, size_t column) {
  return first_axis(row, column) + 0.49 / 127 * spokes(row, column);
}

TEST_P(ShortBound, HoldsWhereTailsAreParallel) {
  const auto tilted = [](size_t row, size_t column) {
    return first_axis(row, column) + (column == 70 ? 0.06 * static_cast<double>(row * row) : 0);
  };
  const auto outside = [](size_t /*row*/, size_t column) { return column == 70 ? 1 : 0; };
  for (const double first_length : {1.0, 0.9965, 1.0035}) {
    const Basis basis = leading(16, kDim, first_length);
    expect_holds(basis, tilted, tilted);
    expect_holds(basis, tilted, outside);
    expect_holds(basis, outside, tilted);
  }
}

TEST_P(ShortBound, HoldsWhereErrorsAreAligned) {
  expect_holds(leading(kDim, kDim), error_along_spokes, spokes);
  expect_holds(leading(kDim, kDim), spokes, error_along_spokes);

  // These rows have exact full codes. Turning columns 0 and 4 into one makes the short ones
  // coarser.
  const Basis turned = basis_of(kDim, kDim, [](size_t axis, size_t column) -> double {
    if ((axis != 0 && axis != 4) || (column != 0 && column != 4)) return axis == column ? 1 : 0;
    return std::sqrt(0.5) * (axis == 4 && column == 4 ? -1 : 1);
  });
  const auto whole_numbers = [](size_t row, size_t column) {
    return column == 0 || column == 4 ? 127 : static_cast<double>(row) * spokes(row, column);
  };
  expect_holds(turned, whole_numbers, spokes);
}

// The query lies so nearly along the centre that the rounding of the bias outweighs all else.
TEST_P(ShortBound, HoldsWhereOnlyTheSlackIsLeft) {
  Random random(1);
  const auto near_axis = [&](double aside) {
    return table_of(kPanelRows, 8, [&](size_t /*row*/, size_t column) {
      return column == 0 ? random.uniform(1, 2) : aside;
    });
  };
  EXPECT_TRUE(holds({Metric::dot, near_axis(0), near_axis(1e-12), "along the centre"},
                    leading(4, 8), kLeastLossRatio));
}

TEST_P(ShortBound, HoldsOnHurtfulData) {
  for (std::uint64_t seed = 0; seed < seed_count(); ++seed) {
    for (const size_t dim : {4U, 9U, 32U, 161U}) {
      const std::array bases{leading(4, dim), leading(4, dim, 1.0035),
                             dense(std::min<size_t>(std::bit_floor(dim), 36), dim)};
      for (const std::string& kind : data_kinds()) {
        for (const Metric metric : kMerits) {
          const Problem problem = make_problem(kind, metric, {kPanelRows, 5, dim}, seed);
          for (const Basis& basis : bases) {
            for (const double loss_ratio : {kLeastLossRatio, 0.03, 1.0}) {
              ASSERT_TRUE(holds(problem, basis, loss_ratio));
            }
          }
        }
      }
    }
  }
}

TEST_P(ShortBound, HoldsInTheLargestDimension) {
  constexpr size_t kLargest = cpu::kLargestShortenedDim;
  const Basis basis = dense(cpu::most_axes(kLargest), kLargest);
  for (const char* kind : {"extreme_codes", "largest_values", "row_error_along_query"}) {
    for (const Metric metric : kMerits) {
      const Problem problem = make_problem(kind, metric, {kPanelRows, 2, kLargest}, 1);
      ASSERT_TRUE(holds(problem, basis, kLeastLossRatio));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Kernels, ShortBound, testing::ValuesIn(cpu_configurations()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace truenear::test

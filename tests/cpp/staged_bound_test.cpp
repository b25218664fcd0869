// Tests the bounds of staged codes on every pair of a query and a row. Most bases are made by hand,
// since the bounds must hold for any, and a fitted one would seldom leave them tight.
#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <numeric>

#include "cpu/row_coder.hpp"
#include "registry/host.hpp"
#include "staged_bound_check.hpp"
#include "support/configurations.hpp"
#include "support/environment.hpp"

namespace truenear::test {
namespace {

using cpu::Basis;
using cpu::kHeadDims;
using cpu::kPanelRows;
using testing::AssertionResult;
using Entries = std::function<double(size_t row, size_t column)>;

// l2 and l2sq have the same merit.
constexpr std::array kMerits{Metric::cosine, Metric::dot, Metric::l2sq};
// Three stages in a layout and two as added, the last of them short.
constexpr size_t kDim = 75;
constexpr size_t kTailColumn = 70;

Table table_of(size_t rows, size_t dim, const Entries& entry) {
  Table table{dim, std::vector<float>(rows * dim)};
  for (size_t index = 0; index < rows * dim; ++index) {
    table.values[index] = static_cast<float>(entry(index / dim, index % dim));
  }
  return table;
}

Table times(Table table, double factor) {
  for (float& value : table.values) value = static_cast<float>(value * factor);
  return table;
}

cpu::Session session_for(const Problem& problem) {
  return cpu::Session({sizeof(tn_session_config), &core::host(), problem.rows.dim,
                       static_cast<tn_metric>(problem.metric)});
}

// Leaves the rows as they are, but for their panels' centres.
Basis unturned(size_t dim) { return {dim, true}; }

// Weights and gains over their whole ranges.
Basis stretched(size_t dim) {
  Basis basis = unturned(dim);
  for (size_t column = 0; column < kHeadDims; ++column)
    basis.weights[column] = std::pow(Basis::kLargestWeight, static_cast<double>(column % 4) / 3);
  for (size_t stage = 0; stage < basis.gains.size(); ++stage)
    basis.gains[stage] = std::array{0.3, Basis::kSmallestGain, 1.0}[stage % 3];
  return basis;
}

// Mirrors that are of no particular length, and far from orthogonal to each other.
Basis turned(size_t dim, size_t reflections) {
  Random random(dim);
  const Table mirrors =
      table_of(reflections, cpu::Vectors::width_for(dim), [&](size_t mirror, size_t column) {
        return column >= mirror && column < dim ? random.uniform(-0.5, 1) : 0;
      });
  Basis basis = unturned(dim);
  basis.rotation = cpu::Rotation(dim, mirrors.values);
  return basis;
}

Basis centred_on_rows(Basis basis, const Problem& problem) {
  basis.frame = codes::Frame({{problem.rows.values.data(), problem.rows.dim}, problem.rows.size()},
                             static_cast<tn_metric>(problem.metric));
  return basis;
}

Basis centred_on_first_axis(Basis basis, double length) {
  basis.frame.axis[0] = 1;
  basis.frame.centre[0] = basis.frame.centre_norm = length;
  return basis;
}

AssertionResult holds_in(const Basis& basis, const Problem& problem) {
  const cpu::Session session = session_for(problem);
  const float* rows = problem.rows.values.data();
  std::vector<uint16_t> order(problem.rows.size());
  std::iota(order.begin(), order.end(), 0);
  const cpu::Segment layout(session, rows, std::make_shared<Basis>(basis), order);
  cpu::RowCoder coder(session, basis);
  for (size_t first = 0; first < order.size(); first += kPanelRows) {
    coder.load({{rows, session.dim}, order.size()},
               std::span(order).subspan(first, std::min(kPanelRows, order.size() - first)));
    coder.store(layout, first / kPanelRows);
  }
  return every_bound_holds(session, layout, problem);
}

AssertionResult holds_as_added(const Problem& problem) {
  const cpu::Session session = session_for(problem);
  cpu::Segment segment(session, problem.rows.values.data(), problem.rows.size());
  segment.append(0, problem.rows.size(), 1);
  return every_bound_holds(session, segment, problem);
}

// Tries one panel with each metric, in each kind of basis, and at many sizes.
void expect_holds(const Entries& row, const Entries& query, size_t dim = kDim) {
  // Of the rows and of the queries. The small ones take scales, and then whole merits, under the
  // least normal float32. None is round, so that every term is rounded.
  constexpr std::array<std::array<double, 2>, 9> kSizes{{{1.1, 1.1},
                                                         {1.3, 333.3},
                                                         {0.7, 1.7e6},
                                                         {1.9e6, 0.9},
                                                         {1.1e14, 1.1e14},
                                                         {3e-38, 1e12},
                                                         {1e12, 3e-38},
                                                         {1e-42, 1e12},
                                                         {3e-23, 3e-22}}};
  const Table rows = table_of(kPanelRows, dim, row);
  const Table queries = table_of(5, dim, query);
  const std::array bases{unturned(dim), stretched(dim), turned(dim, 11)};
  for (const std::array<double, 2>& sizes : kSizes) {
    Problem problem{Metric::dot, times(rows, sizes[0]), times(queries, sizes[1]), ""};
    for (const Metric metric : kMerits) {
      problem.metric = metric;
      problem.description =
          testing::PrintToString(sizes) + ", metric " + std::to_string(static_cast<int>(metric));
      ASSERT_TRUE(holds_as_added(problem));
      for (const Basis& basis : bases) ASSERT_TRUE(holds_in(basis, problem));
      const double length = 0.43 * (metric == Metric::cosine ? 1 : sizes[0]);
      ASSERT_TRUE(holds_in(centred_on_first_axis(bases[0], length), problem));
    }
  }
}

// Rows in opposite pairs have their centre at 0, and each error meets both signs.
double sign_of(size_t row) { return row % 2 == 0 ? 1 : -1; }
// Between 1 and 2, and the same for both rows of a pair.
double length_of(size_t row) { return 1 + std::fmod(0.618034 * static_cast<double>(row & ~1U), 1); }

Entries along(size_t axis, double length = 1) {
  return [=](size_t row, size_t column) {
    return column == axis ? length * sign_of(row) * length_of(row) : 0;
  };
}

class StagedBound : public testing::TestWithParam<Configuration> {
 protected:
  void SetUp() override { check_runnable(GetParam()); }

 private:
  ScopedVariable isa_{"TRUENEAR_ISA", GetParam().isa};
};

// The queries' tails are longer than all the rows', and then shorter.
TEST_P(StagedBound, HoldsWhereTailsAreParallel) {
  const auto equally_long = [](size_t row, size_t column) {
    return column == kTailColumn ? sign_of(row) : 0;
  };
  expect_holds(along(kTailColumn), along(kTailColumn, 3));
  expect_holds(equally_long, along(kTailColumn, 0.2));
}

TEST_P(StagedBound, HoldsWhereErrorsAreAligned) {
  // One value in each 16-bit lane, which every kernel codes without loss.
  const auto spokes = [](size_t row, size_t column) {
    return column == 5 || column == 6 ? sign_of(row) : 0;
  };
  // The spokes round to 0, and so are the error. The last row's is the largest by far.
  const auto lost_spokes = [&](size_t row, size_t column) {
    return column == 0 ? sign_of(row)
                       : (row == kPanelRows - 1 ? 0.45 : 0.2) / 127 * spokes(row, column);
  };
  const auto last_is_longest = [&](size_t row, size_t column) {
    return (row == kPanelRows - 1 ? 2 : 1) * spokes(row, column);
  };
  expect_holds(lost_spokes, spokes);
  expect_holds(last_is_longest, lost_spokes);
}

// The first axis is also that of the frame's centre, so there the biases are all that counts.
TEST_P(StagedBound, HoldsOnTheEdgeOfTheBall) {
  for (const size_t axis : {0U, 3U}) {
    for (const double middle : {0.0, 2.5}) {
      const auto two_points = [=](size_t row, size_t column) {
        return column == axis ? middle + sign_of(row) : 0;
      };
      expect_holds(two_points, along(axis, 4));
    }
  }
}

// Nothing is left to code, so the rounding of the product with the centre outweighs all else.
TEST_P(StagedBound, HoldsWhereRowsAreTheirPanelsCentre) {
  const Table values = gaussian(6, kHeadDims, 1);
  expect_holds([&](size_t /*row*/, size_t column) { return values.row(5)[column]; },
               [&](size_t query, size_t column) { return values.row(query)[column]; }, kHeadDims);
  for (const double length : {0.77, 1.0, 1.31})
    expect_holds([=](size_t /*row*/, size_t column) { return column == 0 ? length : 0; }, along(0));
}

// Rounding takes both sides' codes up, as far as the limits of a 16-bit lane let it.
TEST_P(StagedBound, HoldsWhereIntegersAreLargest) {
  for (const size_t end : {2U, 50U, 64U}) {
    const auto level = [=](size_t row, size_t column) { return column < end ? sign_of(row) : 0; };
    expect_holds(level, level);
  }
}

TEST_P(StagedBound, HoldsOnHurtfulData) {
  for (std::uint64_t seed = 0; seed < seed_count(); ++seed) {
    // The last has four whole stages in a row in a layout too.
    for (const Shape shape :
         {Shape{37, 5, 1}, Shape{290, 1, 3}, Shape{33, 7, 33}, Shape{40, 3, 453}}) {
      const std::array bases{stretched(shape.dim),
                             turned(shape.dim, std::min<size_t>(shape.dim, 18))};
      for (const std::string& kind : data_kinds()) {
        for (const Metric metric : kMerits) {
          const Problem problem = make_problem(kind, metric, shape, seed);
          ASSERT_TRUE(holds_as_added(problem));
          ASSERT_TRUE(holds_in(unturned(shape.dim), problem));
          for (const Basis& basis : bases)
            ASSERT_TRUE(holds_in(centred_on_rows(basis, problem), problem));
        }
      }
    }
  }
}

TEST_P(StagedBound, HoldsInTheLargestDimensions) {
  constexpr size_t kTurnedDim = cpu::Rotation::kLargestDim;
  Basis basis = stretched(kTurnedDim);
  basis.rotation = turned(kTurnedDim, cpu::Rotation::kMostReflections).rotation;
  for (const char* kind : {"extreme_codes", "largest_values", "row_error_along_query"}) {
    for (const Metric metric : kMerits) {
      ASSERT_TRUE(holds_in(basis, make_problem(kind, metric, {4, 2, kTurnedDim}, 1)));
      ASSERT_TRUE(holds_as_added(make_problem(kind, metric, {4, 1, TN_MAX_DIM}, 1)));
    }
  }
}

// The rows that are gone leave their codes and terms in the panel.
TEST_P(StagedBound, HoldsAfterRollbacks) {
  for (const char* kind : {"largest_values", "denormals", "large_offset"}) {
    for (const Metric metric : kMerits) {
      const Problem gone = make_problem(kind, metric, {100, 3, kDim}, 1);
      for (const size_t kept : {0U, 1U, 32U, 70U}) {
        Problem problem = make_problem("row_error_along_query", metric, {kept + 7, 3, kDim}, 2);
        const auto kept_end = static_cast<ptrdiff_t>(kept * kDim);
        std::vector<float> rows = gone.rows.values;
        std::copy_n(problem.rows.values.begin(), kept_end, rows.begin());
        const cpu::Session session = session_for(problem);
        cpu::Segment segment(session, rows.data(), gone.rows.size());
        segment.append(0, gone.rows.size(), 1);
        std::ranges::copy(problem.rows.values, rows.begin());
        segment.append(kept, 7, 1);
        ASSERT_TRUE(every_bound_holds(session, segment, problem)) << kind << ", " << kept;
      }
    }
  }
}

// Null if the rows get no layout.
std::unique_ptr<cpu::Segment> lay_out(const cpu::Session& session, const Table& rows) {
  return cpu::Segment::lay_out(session, {.struct_size = sizeof(tn_layout_request),
                                         .rows = rows.values.data(),
                                         .row_count = rows.size(),
                                         .gallery_rows = 100000,
                                         .threads = 1,
                                         .proceed = [](void*) -> tn_status { return TN_OK; }});
}

TEST_P(StagedBound, HoldsInFittedLayouts) {
  for (std::uint64_t seed = 0; seed < seed_count(); ++seed) {
    size_t turn = seed;
    size_t turned_layouts = 0;
    for (const std::string& kind : data_kinds()) {
      for (const Metric metric : kMerits) {
        // Every dimension up to 35 has its turns.
        const size_t dim = ++turn % 36 == 0 ? 100 : turn % 36;
        Problem problem = make_problem(kind, metric, {1024 + turn % 40, 2, dim}, seed);
        // Rows that spread evenly would get no layout.
        for (size_t index = 0; metric != Metric::cosine && index < problem.rows.values.size();
             ++index)
          problem.rows.values[index] /= static_cast<float>(1 + index % dim);
        const cpu::Session session = session_for(problem);
        const auto layout = lay_out(session, problem.rows);
        if (!layout) continue;
        turned_layouts += layout->basis().rotation.size() != 0 ? 1 : 0;
        ASSERT_TRUE(every_bound_holds(session, *layout, problem));
      }
    }
    EXPECT_GT(turned_layouts, 20U);
  }
}

// Samples of these rows have no variance, or have it in one direction only.
TEST_P(StagedBound, HoldsInLayoutsOfRowsThatHardlyDiffer) {
  for (const size_t dim : {1U, 12U, 13U, 70U}) {
    for (const size_t period : {2U, 20U, 2000U}) {
      for (const double size : {1e-44, 1e15}) {
        const Table rows = table_of(1024, dim, [=](size_t row, size_t /*column*/) {
          return row % period == period - 1 ? size : 0;
        });
        const Problem problem{dim % 2 == 0 ? Metric::dot : Metric::l2sq, rows, gaussian(2, dim, 1),
                              "dim " + std::to_string(dim) + ", period " + std::to_string(period)};
        const cpu::Session session = session_for(problem);
        const auto layout = lay_out(session, rows);
        ASSERT_TRUE(!layout ? testing::AssertionSuccess()
                            : every_bound_holds(session, *layout, problem));
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Kernels, StagedBound, testing::ValuesIn(cpu_configurations()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace truenear::test

// Tests the bounds of cpu and of blas on every pair of a query and a row. A
// final answer would show a narrow bound only if that pair happened to matter. tests/mutation shows
// that these tests bite.
#include <gtest/gtest.h>
#include <truenear/plugin.h>

#include <algorithm>
#include <limits>
#include <memory>
#include <stdexcept>

#include "blas/backend.hpp"
#include "cpu/backend.hpp"
#include "registry/host.hpp"
#include "support/configurations.hpp"
#include "support/environment.hpp"
#include "support/oracle.hpp"

namespace truenear::test {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

void require(tn_status status) {
  if (status != TN_OK)
    throw std::runtime_error("the back end failed with status " + std::to_string(status));
}

// Probes a back end as the core would, and returns why it cannot run, if so.
std::string obstacle_of(const tn_backend& backend) {
  const tn_probe probe{sizeof probe, &core::host(), nullptr, [](void*, const tn_device*) {},
                       [](void*, const char*) {}};
  return backend.probe(&probe) == TN_OK ? "" : tn_last_error();
}

std::vector<Configuration> bounded_configurations() {
  std::vector<Configuration> all = cpu_configurations();
  all.push_back({"blas", nullptr, obstacle_of(blas::backend())});
  return all;
}

class Bound : public testing::TestWithParam<Configuration> {
 protected:
  void SetUp() override { check_runnable(GetParam()); }

 private:
  ScopedVariable isa_{"TRUENEAR_ISA", GetParam().isa};
};

const tn_backend& table() {
  return Bound::GetParam().backend == "blas" ? blas::backend() : cpu::backend();
}

// A problem's rows as one segment, and a scanner for its queries.
class Scan {
 public:
  explicit Scan(const Problem& problem) : rows_(problem.rows.size()), mask_((rows_ + 63) / 64) {
    const tn_session_config config{sizeof config, &core::host(), problem.rows.dim,
                                   static_cast<tn_metric>(problem.metric)};
    // Segments of the core hold whole words of the mask.
    storage_ = problem.rows.values;
    storage_.resize(mask_.size() * 64 * problem.rows.dim);
    for (std::size_t row = 0; row < rows_; ++row) mask_[row / 64] |= std::uint64_t{1} << (row % 64);

    tn_session* session = nullptr;
    require(table().session_new(&config, &session));
    session_.reset(session);
    tn_segment* segment = nullptr;
    require(table().segment_new(session, storage_.data(), mask_.size() * 64, &segment));
    segment_.reset(segment);
    require(table().segment_append(segment, 0, rows_, 1));
    tn_scanner* scanner = nullptr;
    require(table().scanner_new(session, problem.queries.values.data(), problem.queries.size(),
                                &scanner));
    scanner_.reset(scanner);
  }

  std::vector<tn_candidate> candidates(const std::vector<double>& cutoffs) {
    std::vector<tn_candidate> found;
    const auto report = [](void* context, const tn_candidate* batch,
                           std::size_t count) -> tn_status {
      auto* all = static_cast<std::vector<tn_candidate>*>(context);
      all->insert(all->end(), batch, batch + count);
      return TN_OK;
    };
    const tn_block block{segment_.get(), mask_.data(), 0, rows_};
    std::uint64_t values_read = 0;
    const tn_scan_request request{.struct_size = sizeof request,
                                  .blocks = &block,
                                  .block_count = 1,
                                  .cutoffs = cutoffs.data(),
                                  .report = report,
                                  .context = &found,
                                  .values_read = &values_read};
    require(table().scan(scanner_.get(), &request));
    return found;
  }

 private:
  template <typename T>
  using Owned = std::unique_ptr<T, void (*)(T*)>;

  std::size_t rows_;
  std::vector<std::uint64_t> mask_;
  std::vector<float> storage_;
  Owned<tn_session> session_{nullptr, table().session_free};
  Owned<tn_segment> segment_{nullptr, table().segment_free};
  Owned<tn_scanner> scanner_{nullptr, table().scanner_free};
};

// Every pair that reaches its cutoff must be reported once, with a bound of at least its merit.
testing::AssertionResult covers(const std::vector<tn_candidate>& candidates,
                                const std::vector<double>& merits,
                                const std::vector<double>& cutoffs) {
  const std::size_t rows = merits.size() / cutoffs.size();
  std::vector<int> reports(merits.size());
  for (const tn_candidate& candidate : candidates) {
    if (candidate.row >= rows)
      return testing::AssertionFailure() << "row " << candidate.row << " does not exist";
    const std::size_t pair = candidate.query * rows + candidate.row;
    ++reports.at(pair);
    if (!(candidate.bound >= merits[pair])) {
      return testing::AssertionFailure()
             << "query " << candidate.query << ", row " << candidate.row << ": bound "
             << candidate.bound << " is under merit " << merits[pair];
    }
  }
  for (std::size_t pair = 0; pair < merits.size(); ++pair) {
    if (reports[pair] > 1 || (reports[pair] == 0 && merits[pair] >= cutoffs[pair / rows])) {
      return testing::AssertionFailure() << "query " << pair / rows << ", row " << pair % rows
                                         << " was reported " << reports[pair] << " times";
    }
  }
  return testing::AssertionSuccess();
}

std::vector<double> all_merits(const Problem& problem) {
  std::vector<double> merits;
  for (std::size_t query = 0; query < problem.queries.size(); ++query) {
    for (std::size_t row = 0; row < problem.rows.size(); ++row) {
      merits.push_back(merit(problem.metric, problem.queries.row(query), problem.rows.row(row)));
    }
  }
  return merits;
}

void expect_bound_holds(const Problem& problem) {
  SCOPED_TRACE(problem.description);
  const std::size_t rows = problem.rows.size();
  const std::vector<double> merits = all_merits(problem);
  Scan scan(problem);
  std::vector<double> cutoffs(problem.queries.size(), -kInfinity);
  ASSERT_TRUE(covers(scan.candidates(cutoffs), merits, cutoffs));

  // The test against the cutoff has roundings of its own, which show at a row's exact merit.
  for (std::size_t row = 0; row < rows; row += 1 + rows / 8) {
    for (std::size_t query = 0; query < cutoffs.size(); ++query) {
      cutoffs[query] = merits[query * rows + (row + query) % rows];
    }
    ASSERT_TRUE(covers(scan.candidates(cutoffs), merits, cutoffs));
  }
}

TEST_P(Bound, HoldsForEveryPair) {
  for (std::uint64_t seed = 0; seed < seed_count(); ++seed) {
    Random random(seed);
    for (const std::string& kind : data_kinds()) {
      // l2 and l2sq have the same merit. In few dimensions, errors also line up by chance.
      for (const Metric metric : {Metric::cosine, Metric::dot, Metric::l2sq}) {
        for (const Shape shape :
             {Shape{64, 4, 1}, Shape{256, 7, 2}, Shape{131, 5, 3}, Shape{256, 6, 17},
              Shape{64, 1, 129}, Shape{32, 5, 520},
              Shape{1 + random.below(150), 1 + random.below(9), 1 + random.below(300)}}) {
          ASSERT_NO_FATAL_FAILURE(expect_bound_holds(make_problem(kind, metric, shape, seed)));
        }
      }
    }
  }
}

TEST_P(Bound, HoldsInTheLargestDimension) {
  for (const char* kind :
       {"extreme_codes", "largest_values", "row_error_along_query", "query_error_along_row"}) {
    for (const Metric metric : {Metric::cosine, Metric::dot, Metric::l2sq}) {
      ASSERT_NO_FATAL_FAILURE(
          expect_bound_holds(make_problem(kind, metric, {4, 2, TN_MAX_DIM}, 1)));
    }
  }
}

// A bound of infinity would pass the tests above.
TEST_P(Bound, PrunesOrdinaryData) {
  for (const Metric metric : kMetrics) {
    const Problem problem = make_problem("gaussian", metric, {4000, 1, 128}, 1);
    std::vector<double> merits = all_merits(problem);
    std::ranges::sort(merits, std::greater());
    EXPECT_LT(Scan(problem).candidates({merits[9]}).size(), 200U) << problem.description;
  }
}

INSTANTIATE_TEST_SUITE_P(Kernels, Bound, testing::ValuesIn(bounded_configurations()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace truenear::test

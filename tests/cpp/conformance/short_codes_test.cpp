// Answers keep the oracle's bits while cpu builds short codes, and once it scans them.
#include <atomic>
#include <set>
#include <thread>

#include "conformance/fixture.hpp"
#include "support/temporary_folder.hpp"

namespace truenear::test {
namespace {

constexpr std::size_t kDim = 161;
constexpr std::size_t kRank = 8;
constexpr std::size_t kRows = 8300;
constexpr std::size_t kQueries = 40;

// Near a subspace that misses the origin.
Table low_rank(std::size_t rows, std::uint64_t seed, float noise = 0.0625F) {
  const Table factors = gaussian(rows, kRank, seed);
  Table table = gaussian(rows, kDim, seed + 1);
  float* value = table.values.data();
  for (std::size_t row = 0; row < rows; ++row) {
    const float* factor = factors.row(row).data();
    for (std::size_t column = 0; column < kDim; ++column, ++value) {
      *value = *value * noise + factor[column % kRank] + 0.25F;
    }
  }
  return table;
}

// Every fifth query suits short codes. Among the others are strangers to the subspace, rows, some
// at right angles to it for which they prune nothing, and one that is too short for them under dot.
Problem low_rank_problem(Metric metric, std::size_t rows = kRows) {
  Problem problem{metric, low_rank(rows, 1), low_rank(kQueries, 3),
                  std::string(metric_name(metric))};
  const Table strangers = gaussian(kQueries, kDim, 5);
  for (std::size_t query = 1; query < kQueries; query += 5) {
    std::ranges::copy(strangers.row(query), &problem.queries.values[query * kDim]);
    std::ranges::copy(problem.rows.row(query * 200), &problem.queries.values[(query + 1) * kDim]);
  }
  for (std::size_t query = 4; query < kQueries; query += 10) {
    for (std::size_t column = 0; column < kDim / (2 * kRank) * (2 * kRank); ++column) {
      problem.queries.values[query * kDim + column] =
          100 * (strangers.row(query)[column] - strangers.row(query)[column ^ kRank]);
    }
  }
  std::fill_n(&problem.queries.values[3 * kDim], kDim, 1e-30F);
  return problem;
}

class ShortCodes : public Conformance {
 protected:
  ShortCodes() {
    set_log_level(LogLevel::debug);
    set_log_callback([this](LogLevel, std::string_view message) {
      if (message.find("gets short codes") != std::string_view::npos) ++fits_;
    });
  }
  ~ShortCodes() override {
    set_log_callback(nullptr);
    set_log_level(level_);
  }

  // A lone query's survivors go to the core with their short bounds, which differ from the full
  // ones. Nothing else changes how many rows are rescored for a fixed cutoff.
  static std::vector<std::uint64_t> rescored(const Gallery& gallery, const Problem& problem,
                                             const Answers& ranking) {
    std::vector<std::uint64_t> counts;
    for (std::size_t query = 0; query < 20; query += 5) {
      const Result result =
          gallery.search_range(problem.queries.view(query, 1), ranking[query][200].score);
      counts.push_back(result.stats().rows_rescored);
    }
    return counts;
  }

  // Searches until a basis is fitted, and then for long enough that all rows get short codes.
  void warm(const Gallery& gallery, const Problem& problem, const Answers& ranking) {
    const auto before = rescored(gallery, problem, ranking);
    const Answers wanted = top(ranking, 10);
    const int fits = fits_;
    int rounds = 0;
    for (; fits_ == fits && rounds < 50; ++rounds) {
      ASSERT_TRUE(same_bits(gallery.search(problem.queries.view()), wanted));
    }
    ASSERT_EQ(fits_, fits + 1);
    for (int round = 0; round < 2 * rounds; ++round) {
      ASSERT_TRUE(same_bits(gallery.search(problem.queries.view()), wanted));
    }
    ASSERT_NE(rescored(gallery, problem, ranking), before);
  }

  // Few queries keep their short margins, and many have theirs refined.
  static void expect_searches(const Gallery& gallery, const Problem& problem,
                              const Answers& ranking, const SearchOptions& options = {}) {
    for (const std::size_t count : {std::size_t{1}, std::size_t{7}, kQueries}) {
      SCOPED_TRACE(problem.description + ", " + std::to_string(count) + " queries");
      const MatrixView queries = problem.queries.view(0, count);
      const Answers some(ranking.begin(), ranking.begin() + static_cast<std::ptrdiff_t>(count));
      for (const std::size_t k : {1U, 10U, 70U}) {
        EXPECT_TRUE(same_bits(gallery.search(queries, k, options), top(some, k))) << "k = " << k;
      }
      const float threshold = ranking[0][30].score;
      EXPECT_TRUE(same_bits(gallery.search_range(queries, threshold, options),
                            within(some, problem.metric, threshold)));
    }
  }

  std::atomic<int> fits_{0};

 private:
  LogLevel level_ = log_level();
};

INSTANTIATE_TEST_SUITE_P(Kernels, ShortCodes, testing::ValuesIn(cpu_configurations()),
                         testing::PrintToStringParamName());

TEST_P(ShortCodes, AreBuiltAndScanned) {
  const Problem problem = low_rank_problem(Metric::l2);
  warm(make_gallery(problem.rows.view(), problem.metric, 1), problem, rank_all(problem));
}

TEST_P(ShortCodes, ServeEverySearch) {
  Labels labels;
  for (std::size_t id = 0; id < kRows; ++id) labels.emplace_back(id % 3 == 0 ? 0 : id % 200);
  for (const Metric metric : kMetrics) {
    const Problem problem = low_rank_problem(metric);
    const Answers ranking = rank_all(problem);
    Gallery gallery = make_gallery(kDim, metric, metric == Metric::l2sq ? 3 : 1);
    gallery.add(problem.rows.view(), {.labels = labels});
    ASSERT_NO_FATAL_FAILURE(warm(gallery, problem, ranking));
    expect_searches(gallery, problem, ranking);
    if (metric == Metric::l2) {
      expect_searches(gallery, problem, distinct(ranking, labels), {.distinct = true});
    }
    if (metric != Metric::cosine) continue;
    for (const std::size_t one_in : {2U, 20U, 100U}) {
      Random random(one_in);
      std::set<std::int64_t> ids;
      while (ids.size() < kRows / one_in)
        ids.insert(static_cast<std::int64_t>(random.below(kRows)));
      expect_searches(gallery, problem,
                      only(ranking, [&](std::int64_t id) { return ids.contains(id); }),
                      {.only_ids = ids});
    }
  }
}

// The oracle checks the pairs of every hundredth row.
TEST_P(ShortCodes, ServePairs) {
  Problem problem = low_rank_problem(Metric::cosine);
  std::vector<std::size_t> checked;
  for (std::size_t row = 0; row < kRows; row += 100) checked.push_back(row);
  problem.queries = problem.rows.pick(checked);
  constexpr float kThreshold = 0.9F;
  Answers wanted = within(rank_all(problem), problem.metric, kThreshold);
  for (Answer& answer : wanted) answer.erase(answer.begin());  // the row itself

  Answers found(checked.size());
  for (const Pair& pair : make_gallery(problem.rows.view(), problem.metric).pairs(kThreshold)) {
    const auto note = [&](std::int64_t id, std::int64_t other) {
      if (id % 100 == 0) found[static_cast<std::size_t>(id / 100)].push_back({other, pair.score});
    };
    note(pair.left_id.integer(), pair.right_id.integer());
    note(pair.right_id.integer(), pair.left_id.integer());
  }
  EXPECT_EQ(fits_, 1);
  EXPECT_NE(wanted, Answers(checked.size()));
  EXPECT_TRUE(same_bits(found, wanted));
}

TEST_P(ShortCodes, FollowAppendsRollbacksAndRemovals) {
  // The second segment gets three times the room of the first.
  constexpr std::size_t kFirst = 3008;
  constexpr std::size_t kKept = kFirst + kRows;
  constexpr std::size_t kLate = 700;
  Problem problem = low_rank_problem(Metric::l2sq, kKept + kLate);
  // Stale short codes would hide the best rows.
  std::ranges::copy(problem.queries.values, &problem.rows.values[kKept * kDim]);
  std::ranges::copy(problem.queries.values, &problem.rows.values[(kKept + 500) * kDim]);
  const Answers ranking = rank_all(problem);
  const Answers early = only(ranking, [](std::int64_t id) { return id < std::int64_t{kKept}; });
  const auto exercise = [&](const Gallery& gallery, const Answers& wanted) {
    for (int round = 0; round < 3; ++round) {
      EXPECT_TRUE(same_bits(gallery.search(problem.queries.view()), top(wanted, 10)));
    }
  };
  Gallery gallery = make_gallery(problem.rows.view(0, kFirst), problem.metric, 1);
  gallery.add(problem.rows.view(kFirst, kRows));
  ASSERT_NO_FATAL_FAILURE(warm(gallery, problem, early));

  Transaction abandoned = gallery.transaction();
  gallery.add(low_rank(kLate, 7).view());
  for (int round = 0; round < 3; ++round)
    EXPECT_FALSE(gallery.search(problem.queries.view()).empty());
  abandoned.rollback();
  exercise(gallery, early);

  gallery.add(problem.rows.view(kKept, kLate), {.ids = Keys::consecutive(kKept, kLate)});
  exercise(gallery, ranking);
  gallery.remove(Keys::consecutive(kKept - 1000, 1020));
  exercise(gallery, only(ranking, [](std::int64_t id) {
             return id < std::int64_t{kKept - 1000} || id >= std::int64_t{kKept + 20};
           }));
  EXPECT_EQ(fits_, 1);
}

TEST_P(ShortCodes, AreBuiltFromAFilesCodes) {
  const Problem problem = low_rank_problem(Metric::dot);
  const TemporaryFolder folder;
  make_gallery(problem.rows.view(), problem.metric).save(folder / "gallery.tn");
  const ScopedVariable isa("TRUENEAR_ISA", GetParam().isa);
  warm(open(folder / "gallery.tn", OpenMode::read, {.backend = "cpu"}), problem, rank_all(problem));
}

TEST_P(ShortCodes, AreBuiltOnceBySearchesSideBySide) {
  const Problem problem = low_rank_problem(Metric::cosine);
  const Answers ranking = rank_all(problem);
  const Answers wanted = top(ranking, 10);
  const Gallery gallery = make_gallery(problem.rows.view(), problem.metric, 2);
  const auto before = rescored(gallery, problem, ranking);
  const auto search = [&] {
    for (int round = 0; round < 5; ++round) {
      EXPECT_TRUE(same_bits(gallery.search(problem.queries.view()), wanted));
    }
  };
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) thread = std::thread(search);
  for (std::thread& thread : threads) thread.join();
  search();  // the others may have ended while one was still fitting
  EXPECT_EQ(fits_, 1);
  EXPECT_NE(rescored(gallery, problem, ranking), before);
}

// Fitting meets no direction at all, or one, and must give up or make up the rest.
TEST_P(ShortCodes, SurviveDegenerateRows) {
  for (const auto& [kind, metric] : {std::pair{"all_rows_equal", Metric::l2},
                                     {"all_rows_equal", Metric::cosine},
                                     {"extreme_signs", Metric::l2}}) {
    const Problem problem = make_problem(kind, metric, {8192, 8, kDim}, 1);
    const Answers wanted = top(rank_all(problem), 3);
    const Gallery gallery = make_gallery(problem.rows.view(), metric, 1);
    for (int round = 0; round < 16; ++round) {
      ASSERT_TRUE(same_bits(gallery.search(problem.queries.view(), 3), wanted))
          << problem.description;
    }
  }
}

TEST_P(ShortCodes, TakeZeroRowsAndFewerDirectionsThanAxes) {
  Problem problem = low_rank_problem(Metric::l2);
  problem.rows = low_rank(kRows, 1, 0);
  for (std::size_t row = 0; row < kRows; row += 50) {
    std::fill_n(&problem.rows.values[row * kDim], kDim, 0.0F);
  }
  warm(make_gallery(problem.rows.view(), problem.metric, 1), problem, rank_all(problem));
}

}  // namespace
}  // namespace truenear::test

// The dense matrix has every score in its place, as accurate as a float32 matrix product.
#include <atomic>
#include <limits>
#include <numeric>
#include <thread>

#include "conformance/fixture.hpp"

namespace truenear::test {
namespace {

// No score is as large.
constexpr float kGuard = -3e38F;

std::vector<float> values_of(const ScoreMatrix& scores) {
  return {scores.values().begin(), scores.values().end()};
}

// The problem of what is left in a gallery whose ids are row numbers of `all`.
Problem remaining(const Problem& all, const Gallery& gallery) {
  std::vector<std::size_t> rows;
  for (const Key& id : gallery.ids()) rows.push_back(static_cast<std::size_t>(id.integer()));
  return {all.metric, all.rows.pick(rows), all.queries, all.description};
}

// Writes into a buffer with guards before, after and between the queries' scores.
void expect_accurate_between_guards(const Gallery& gallery, const Problem& problem) {
  constexpr std::size_t kMargin = 33;
  const std::size_t rows = problem.rows.size();
  for (const std::size_t gap : {0U, 3U}) {
    const std::size_t stride = rows + gap;
    const std::size_t length = problem.queries.size() * stride;
    std::vector<float> buffer(length + 2 * kMargin, kGuard);
    const std::span out = std::span(buffer).subspan(kMargin, length);
    ASSERT_EQ(gallery.scores(problem.queries.view(), out, {.query_stride = gap != 0 ? stride : 0}),
              rows);
    ASSERT_EQ(first_inaccurate(problem, out.data(), stride), "");
    ASSERT_EQ(std::ranges::count(buffer, kGuard), buffer.size() - problem.queries.size() * rows)
        << problem.description;
  }
}

TEST_P(Conformance, ScoresAreAccurateOnHurtfulData) {
  for (std::uint64_t seed = 0; seed < seed_count(); ++seed) {
    Random random(seed);
    for (const std::string& kind : data_kinds()) {
      for (const Metric metric : kMetrics) {
        const Problem problem = make_problem(
            kind, metric, {1 + random.below(150), 1 + random.below(20), 1 + random.below(150)},
            seed);
        EXPECT_TRUE(accurate(
            make_gallery(problem.rows.view(), metric).scores(problem.queries.view()), problem));
      }
    }
  }
}

TEST_P(Conformance, ScoresAreAccurateAtEveryEdgeOfATile) {
  std::vector<Shape> shapes{{1, 1, 1}, {2, 2, 2}, {3, 4, 3}, {9, 3, TN_MAX_DIM}, {70001, 2, 3}};
  for (const std::size_t edge : {6U, 8U, 12U, 16U, 32U, 256U}) {
    for (const std::size_t size : {edge - 1, edge, edge + 1}) {
      shapes.insert(shapes.end(), {{size, 1, 19}, {size, 17, 19}, {35, size, 19}});
    }
  }
  for (const std::size_t dim : {7U, 8U, 9U, 255U, 256U, 257U, 511U, 512U, 513U}) {
    shapes.insert(shapes.end(), {{13, 1, dim}, {13, 7, dim}, {13, 33, dim}});
  }
  for (std::uint64_t seed = 0; seed < seed_count(); ++seed) {
    Random random(seed);
    for (const Shape shape : shapes) {
      const Problem problem = make_problem("gaussian", kMetrics[random.below(4)], shape, seed);
      ASSERT_NO_FATAL_FAILURE(expect_accurate_between_guards(
          make_gallery(problem.rows.view(), problem.metric), problem));
    }
  }
}

TEST_P(Conformance, ScoresAreAccurateOnAnyNumberOfThreads) {
  for (const Problem& problem : {make_problem("gaussian", Metric::l2, {4001, 8, 128}, 1),
                                 make_problem("gaussian", Metric::cosine, {70, 601, 100}, 1)}) {
    for (const std::size_t threads : {1U, 3U}) {
      const Gallery gallery = make_gallery(problem.rows.view(), problem.metric, threads);
      EXPECT_TRUE(accurate(gallery.scores(problem.queries.view()), problem)) << threads;
    }
  }
}

TEST_P(Conformance, ScoresLeaveOutRemovedRows) {
  constexpr std::size_t kRows = 700;
  Random random(1);
  // Those that take under a third leave their gaps; the others make the gallery close them.
  const std::vector<std::function<bool(std::size_t)>> patterns{
      [](std::size_t row) { return row == 0; },
      [](std::size_t row) { return row == kRows - 1; },
      [](std::size_t row) { return row % 64 == 0 || row % 64 == 63; },
      [](std::size_t row) { return row >= 64 && row < 192; },
      [](std::size_t row) { return row >= 250 && row < 450; },
      [](std::size_t row) { return row < 400 && row % 2 == 0; },
      [](std::size_t row) { return row >= 500; },
      [](std::size_t row) { return row != 333; },
      [](std::size_t /*row*/) { return true; },
      [&](std::size_t /*row*/) { return random.below(4) == 0; },
      [&](std::size_t /*row*/) { return random.below(2) == 0; }};
  for (std::size_t pattern = 0; pattern < patterns.size(); ++pattern) {
    SCOPED_TRACE("pattern " + std::to_string(pattern));
    for (const std::size_t queries : {1U, 18U}) {
      const Problem all =
          make_problem("spread_norms", kMetrics[random.below(4)], {kRows, queries, 10}, 1);
      std::vector<std::size_t> removed;
      for (std::size_t row = 0; row < kRows; ++row) {
        if (patterns[pattern](row)) removed.push_back(row);
      }
      Gallery gallery = make_gallery(all.rows.view(), all.metric);
      gallery.remove(removed);
      ASSERT_EQ(gallery.size(), kRows - removed.size());
      expect_accurate_between_guards(gallery, remaining(all, gallery));
    }
  }
}

TEST_P(Conformance, ScoresFollowAddsAndUpserts) {
  for (const Metric metric : kMetrics) {
    Random random(1);
    Problem all = make_problem("spread_norms", metric, {600, 5, 12}, 1);
    Gallery gallery = make_gallery(all.rows.dim, metric);
    for (std::size_t size = 0; size < all.rows.size();) {
      const std::size_t count = std::min(1 + random.below(size + 1), all.rows.size() - size);
      gallery.add(all.rows.view(size, count));
      size += count;
      ASSERT_TRUE(accurate(gallery.scores(all.queries.view()), remaining(all, gallery)));

      const std::size_t id = random.below(size);
      const Table row = gaussian(1, all.rows.dim, size);
      std::ranges::copy(row.values, &all.rows.values[id * row.dim]);
      gallery.upsert(row.view(), {id});
      ASSERT_TRUE(accurate(gallery.scores(all.queries.view()), remaining(all, gallery)));
    }
  }
}

TEST_P(Conformance, ScoresReadStridedQueries) {
  constexpr std::ptrdiff_t kCount = 19;
  constexpr std::ptrdiff_t kDim = 11;
  const Table pool = gaussian(1, 2000, 1);
  const float* middle = &pool.values[1000];
  for (const Metric metric : kMetrics) {
    Problem problem{metric, gaussian(45, kDim, 2), {kDim, {}}, "strided"};
    const Gallery gallery = make_gallery(problem.rows.view(), metric);
    for (const auto& [row_stride, column_stride] : std::vector<std::array<std::ptrdiff_t, 2>>{
             {kDim + 5, 1}, {1, kCount}, {-kDim, 1}, {-kDim, -1}, {2, 1}, {0, 1}, {1, 0}}) {
      problem.queries.values.clear();
      for (std::ptrdiff_t i = 0; i < kCount * kDim; ++i) {
        problem.queries.values.push_back(middle[i / kDim * row_stride + i % kDim * column_stride]);
      }
      EXPECT_TRUE(accurate(
          gallery.scores(MatrixView::strided(middle, kCount, kDim, row_stride, column_stride)),
          problem))
          << "strides " << row_stride << ", " << column_stride;
    }
  }
}

TEST_P(Conformance, ScoresOfLargeNearValuesDoNotCancel) {
  const Gallery gallery = make_gallery({{10003}, {10002}, {10001}, {10000}}, Metric::l2sq);
  for (const std::size_t count : {1U, 1000U}) {
    const ScoreMatrix scores = gallery.scores({std::vector<float>(count, 10000), 1});
    for (std::size_t i = 0; i < count; ++i) {
      ASSERT_TRUE(std::ranges::equal(scores[i], std::array{9.0F, 4.0F, 1.0F, 0.0F})) << i;
    }
  }
  for (const Metric metric : {Metric::l2, Metric::l2sq}) {
    const Problem far = make_problem("large_offset", metric, {100, 9, 128}, 1);
    const ScoreMatrix scores = make_gallery(far.rows.view(), metric).scores(far.queries.view());
    for (std::size_t i = 0; i < scores.size(); ++i) {
      for (std::size_t j = 0; j < scores.columns(); ++j) {
        ASSERT_EQ(scores[i][j], score(metric, far.queries.row(i), far.rows.row(j)));
      }
    }
  }
}

// accurate() also demands that no cosine passes 1, which these would if left as rounded.
TEST_P(Conformance, ScoresOfARowAgainstItselfAreZeroOrAboutOne) {
  for (const std::string& kind : data_kinds()) {
    const Table rows = make_problem(kind, Metric::cosine, {20, 1, 37}, 1).rows;
    EXPECT_TRUE(accurate(make_gallery(rows.view(), Metric::cosine).scores(rows.view()),
                         {Metric::cosine, rows, rows, kind}));
    const ScoreMatrix distances = make_gallery(rows.view(), Metric::l2).scores(rows.view());
    for (std::size_t i = 0; i < rows.size(); ++i) ASSERT_EQ(distances[i][i], 0) << kind;
  }
}

TEST_P(Conformance, ScoresOfNothingHaveTheirShape) {
  const ScoreMatrix no_rows = make_gallery(1, Metric::dot).scores({{1}, {2}});
  EXPECT_EQ(no_rows.size(), 2U);
  EXPECT_TRUE(no_rows[1].empty());
  const Gallery gallery = make_gallery({{1}, {2}, {3}}, Metric::dot);
  EXPECT_EQ(gallery.scores({nullptr, 0, 1}).size(), 0U);
  EXPECT_EQ(gallery.scores({nullptr, 0, 1}).columns(), 3U);
  EXPECT_EQ(gallery.scores({nullptr, 0, 1}, std::span<float>()), 3U);
}

TEST_P(Conformance, ScoresRefuseBadInput) {
  const Gallery gallery = make_gallery({{1}, {2}, {3}}, Metric::cosine);
  for (const float bad : {std::numeric_limits<float>::quiet_NaN(),
                          std::numeric_limits<float>::infinity(), 2 * TN_MAX_MAGNITUDE, 0.0F}) {
    Table batch = gaussian(10, 1, 1);
    batch.values[7] = bad;
    EXPECT_TRUE(refuses([&] { return gallery.scores(batch.view()); }, {" 7"})) << bad;
  }
  EXPECT_TRUE(refuses([&] { return gallery.scores({{1, 2}}); }, {"1", "2"}));
  EXPECT_TRUE(refuses([&] { return gallery.scores({{1}})[1]; }));

  const MatrixView two{{1}, {2}};
  std::vector<float> buffer(8, kGuard);
  constexpr std::size_t kHuge = std::numeric_limits<std::size_t>::max();
  for (const auto& shape : std::vector<std::array<std::size_t, 2>>{
           {0, 0}, {4, 0}, {7, 0}, {8, 0}, {8, 2}, {6, 4}, {8, kHuge}}) {
    EXPECT_TRUE(refuses([&] {
      gallery.scores(two, {buffer.data(), shape[0]}, {shape[1]});
    })) << shape[0]
        << " floats, stride " << shape[1];
  }
  const tn_scores_options overlapping{sizeof overlapping, 2, {}};
  const tn_gallery* native = gallery.native();
  EXPECT_EQ(tn_gallery_scores(native, two.native(), buffer.data(), 3, &overlapping, nullptr),
            TN_ERROR_INPUT);
  EXPECT_EQ(tn_gallery_scores(native, two.native(), nullptr, 3, nullptr, nullptr), TN_ERROR_INPUT);
  EXPECT_EQ(tn_gallery_scores(native, nullptr, buffer.data(), 3, nullptr, nullptr), TN_ERROR_INPUT);
  EXPECT_EQ(buffer, std::vector<float>(8, kGuard));
}

// What Gallery::scores does when a writer comes between its look at the size and the scores.
TEST_P(Conformance, ScoresSurviveAWrongGuessAtTheSize) {
  const Gallery gallery = make_gallery({{1}, {2}, {3}, {4}}, Metric::dot);
  for (const std::size_t guess : {0U, 3U, 4U, 5U, 40U}) {
    EXPECT_EQ(values_of(detail::new_scores(gallery.native(), {{1}, {10}, {-1}}, guess, {})),
              (std::vector<float>{1, 2, 3, 4, 10, 20, 30, 40, -1, -2, -3, -4}))
        << guess;
  }
}

TEST_P(Conformance, ScoresAreWholeWhileAnotherThreadWrites) {
  // Row j is always {j}, and rows come and go seven at a time.
  Table rows{1, std::vector<float>(70)};
  std::iota(rows.values.begin(), rows.values.end(), 0.0F);
  Gallery gallery = make_gallery(1, Metric::dot);
  std::atomic<bool> done = false;
  const std::jthread writer([&] {
    for (int round = 0; round < 20; ++round) {
      for (std::size_t first = 0; first < rows.size(); first += 7) gallery.add(rows.view(first, 7));
      gallery.remove(gallery.ids());
    }
    done = true;
  });
  do {
    const ScoreMatrix scores = gallery.scores({{1}, {2}});
    ASSERT_EQ(scores.columns() % 7, 0U);
    for (std::size_t j = 0; j < scores.columns(); ++j) {
      ASSERT_EQ(scores[0][j], rows.values[j]);
      ASSERT_EQ(scores[1][j], 2 * rows.values[j]);
    }
  } while (!done);
}

}  // namespace
}  // namespace truenear::test

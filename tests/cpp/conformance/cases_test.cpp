// Small inputs that other engines get wrong.
#include <limits>

#include "conformance/fixture.hpp"

namespace truenear::test {
namespace {

TEST_P(Conformance, DistanceBetweenLargeValuesDoesNotCancel) {
  EXPECT_TRUE(same_bits(make_gallery({{10003}}, Metric::l2sq).search({{10002}}), {{{0, 1}}}));

  const Gallery gallery = make_gallery({{10003}, {10002}, {10001}, {10000}}, Metric::l2sq);
  const Answer wanted{{3, 0}, {2, 1}, {1, 4}, {0, 9}};
  for (const std::size_t count : {1U, 1000U}) {
    EXPECT_TRUE(
        same_bits(gallery.search({std::vector<float>(count, 10000), 1}), Answers(count, wanted)));
  }
}

TEST_P(Conformance, LargeOffsetKeepsTheFloat64Answer) {
  Problem problem{Metric::l2, gaussian(20000, 128, 1), gaussian(8, 128, 2), "offset of 1000"};
  for (float& value : problem.rows.values) value += 1000;
  for (float& value : problem.queries.values) value += 1000;
  expect_exact(problem);
}

TEST_P(Conformance, DotKeepsASmallTermBetweenLargeOnes) {
  const Gallery gallery = make_gallery({{1e8F, 1, -1e8F}, {0.5F, 0, 0}}, Metric::dot);
  EXPECT_TRUE(same_bits(gallery.search({{1, 1, 1}}), {{{0, 1}, {1, 0.5F}}}));
}

TEST_P(Conformance, RowAgainstItselfIsExactlyZeroOrOne) {
  for (const std::string& kind : data_kinds()) {
    const Table rows = make_problem(kind, Metric::cosine, {40, 1, 37}, 1).rows;
    for (const float distance :
         make_gallery(rows.view(), Metric::l2).search(rows.view(), 1).scores()) {
      ASSERT_EQ(distance, 0) << kind;
    }
    for (const float cosine :
         make_gallery(rows.view(), Metric::cosine).search(rows.view(), 1).scores()) {
      ASSERT_EQ(cosine, 1) << kind;
    }
  }
}

TEST_P(Conformance, TiesGoToTheLowerId) {
  const Gallery gallery = make_gallery({{3}, {2}, {3}, {2}, {1}}, Metric::dot);
  EXPECT_TRUE(same_bits(gallery.search({{1}}, 3), {{{0, 3}, {2, 3}, {1, 2}}}));
}

TEST_P(Conformance, ScoreThatUnderflowsIsPositiveZero) {
  const Gallery gallery = make_gallery({{-1e-30F}, {1e-30F}}, Metric::dot);
  EXPECT_TRUE(same_bits(gallery.search({{1e-30F}}, 1), {{{0, 0}}}));
  EXPECT_TRUE(same_bits(gallery.search_range({{1e-30F}}, 0), {{{0, 0}, {1, 0}}}));
}

TEST_P(Conformance, ResultsAreNeverPadded) {
  const Gallery gallery = make_gallery({{1}, {2}, {3}}, Metric::dot);
  for (const std::size_t k : {std::size_t{6}, std::numeric_limits<std::size_t>::max()}) {
    const Result result = gallery.search({{1}}, k);
    EXPECT_EQ(result.columns(), 3U);
    EXPECT_EQ(result.ids(), (Keys{2, 1, 0}));
  }
  const Gallery empty = make_gallery(1, Metric::dot);
  EXPECT_EQ(empty.search({{1}}).columns(), 0U);
  EXPECT_TRUE(same_bits(empty.search({{1}, {2}}), Answers(2)));
  EXPECT_TRUE(same_bits(empty.search_range({{1}, {2}}, 0), Answers(2)));
  EXPECT_TRUE(gallery.search({nullptr, 0, 1}).empty());
  EXPECT_TRUE(gallery.search_range({nullptr, 0, 1}, 0).empty());
}

TEST_P(Conformance, AnswersALargeK) {
  const Problem problem = make_problem("gaussian", Metric::cosine, {5000, 3, 24}, 1);
  const Gallery gallery = make_gallery(problem.rows.view(), problem.metric);
  for (const std::size_t k : {2049U, 5000U}) {
    EXPECT_TRUE(same_bits(gallery.search(problem.queries.view(), k), top(rank_all(problem), k)));
  }
}

TEST_P(Conformance, BadValueNamesItsRowAndNothingIsAdded) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  Gallery gallery = make_gallery({{1}}, Metric::cosine);
  for (const float bad : {std::numeric_limits<float>::quiet_NaN(), kInfinity, -kInfinity,
                          TN_MAX_MAGNITUDE * 1.0000002F, 0.0F, -0.0F}) {
    Table batch = gaussian(10, 1, 1);
    batch.values[7] = bad;
    EXPECT_TRUE(refuses([&] { gallery.add(batch.view()); }, {" 7"})) << bad;
    EXPECT_TRUE(refuses([&] { gallery.upsert(batch.view(), Keys::consecutive(0, 10)); }, {" 7"}))
        << bad;
    EXPECT_TRUE(refuses([&] { return gallery.search(batch.view()); }, {" 7"})) << bad;
  }
  EXPECT_TRUE(same_bits(gallery.search({{1}}), {{{0, 1}}}));
  EXPECT_EQ(gallery.add({{2}}), Keys{1});
}

TEST_P(Conformance, StridedInputIsReadAsItsDenseCopy) {
  const std::vector<float> values{1, 2, 3, 4, 5, 6};
  const auto expect_same = [](const MatrixView& strided, const MatrixView& dense) {
    const Gallery gallery = make_gallery(dense, Metric::l2);
    EXPECT_EQ(Contents(make_gallery(strided, Metric::l2)), Contents(gallery));
    EXPECT_TRUE(same_bits(gallery.search(strided), answers(gallery.search(dense))));
  };
  expect_same(MatrixView::strided(values.data(), 2, 3, 1, 2), {{1, 3, 5}, {2, 4, 6}});
  expect_same(MatrixView::strided(values.data(), 2, 2, 3), {{1, 2}, {4, 5}});
  expect_same(MatrixView::strided(&values.back(), 2, 3, -3, -1), {{6, 5, 4}, {3, 2, 1}});
  expect_same(MatrixView::strided(values.data(), 2, 2, 0, 0), {{1, 1}, {1, 1}});
}

TEST_P(Conformance, IdAddedTwiceIsNamedAndPointsToUpsert) {
  Gallery gallery = make_gallery(1, Metric::dot);
  gallery.add({{1}}, {.ids = Keys{4711}});
  EXPECT_TRUE(refuses(
      [&] {
        gallery.add({{2}, {3}}, {.ids = Keys{5, 4711}});
      },
      {"4711", "upsert"}));
  EXPECT_TRUE(refuses([&] { gallery.add({{2}, {3}}, {.ids = Keys{815, 815}}); }, {"815"}));
  EXPECT_EQ(gallery.ids(), Keys{4711});
}

TEST_P(Conformance, FindsTheLastRowBeyondTwoToThe31Values) {
  if (std::getenv("TRUENEAR_TEST_HUGE") == nullptr) {
    GTEST_SKIP() << "needs 12 GB of memory; set TRUENEAR_TEST_HUGE to run it";
  }
  // The rows overlap in the caller's memory, so only the gallery is large.
  constexpr std::size_t kDim = 1024;
  constexpr std::size_t kRows = (std::size_t{1} << 31U) / kDim + 100;
  const Table values = gaussian(kRows + kDim, 1, 1);
  const Gallery gallery =
      make_gallery(MatrixView::strided(values.values.data(), kRows, kDim, 1), Metric::l2);
  EXPECT_TRUE(
      same_bits(gallery.search({&values.values[kRows - 1], 1, kDim}, 1), {{{kRows - 1, 0}}}));
}

}  // namespace
}  // namespace truenear::test

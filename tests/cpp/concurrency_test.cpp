#include <gtest/gtest.h>

#include <atomic>
#include <thread>

#include "support/assertions.hpp"

namespace truenear::test {
namespace {

// Every write replaces all rows by its own number, so a torn state shows as a mix of numbers.
TEST(Concurrency, ReadersBesideAWriterSeeWholeStates) {
  constexpr std::size_t kRows = 300;
  Gallery gallery(1, Metric::dot);
  const auto write = [&](int version) {
    gallery.upsert({std::vector<float>(kRows, static_cast<float>(version)), 1},
                   Keys::consecutive(0, kRows), {.labels = std::vector<int>(kRows, version)});
  };
  write(0);

  std::atomic<int> reads = 0;
  const auto read = [&](const std::stop_token& stop) {
    float newest = 0;
    for (; !stop.stop_requested(); ++reads) {
      const Hits hits = gallery.search({{1}}, 2 * kRows)[0];
      const Hit best = hits[0];
      EXPECT_EQ(hits.ids(), Keys::consecutive(0, kRows));
      EXPECT_EQ(std::ranges::count(hits.scores(), best.score), kRows);
      EXPECT_EQ(std::ranges::count(hits.labels().integers(), static_cast<int>(best.score)), kRows);
      EXPECT_GE(best.score, newest);
      newest = best.score;
      const SharedSpan<float> values = gallery.rows().vectors();
      EXPECT_EQ(std::ranges::count(values, values[0]), kRows);
    }
  };
  const std::array readers{std::jthread(read), std::jthread(read), std::jthread(read)};
  for (int version = 1; (version <= 200 || reads < 200) && !HasFailure(); ++version) write(version);
}

TEST(Concurrency, WritersNeverShareAnId) {
  constexpr int kEach = 300;
  Gallery gallery(1, Metric::l2);
  const auto write = [&](int first) {
    for (int value = first; value < first + kEach; ++value) {
      const std::array row{static_cast<float>(value)};
      const Keys id = gallery.add(row);
      EXPECT_EQ(gallery.search(row, 1).ids(), id);
    }
  };
  {
    const std::array writers{std::jthread(write, 0), std::jthread(write, kEach),
                             std::jthread(write, 2 * kEach)};
  }
  EXPECT_EQ(gallery.ids(), Keys::consecutive(0, std::size_t{3} * kEach));
}

TEST(Concurrency, ParallelSearchesShareThePool) {
  const Problem problem = make_problem("gaussian", Metric::cosine, {8000, 32, 64}, 1);
  const Answers wanted = top(rank_all(problem), 10);
  Gallery gallery(64, problem.metric, {.threads = 4});
  gallery.add(problem.rows.view());
  const auto read = [&] {
    for (int i = 0; i < 10; ++i)
      EXPECT_TRUE(same_bits(gallery.search(problem.queries.view()), wanted));
  };
  const std::array readers{std::jthread(read), std::jthread(read), std::jthread(read)};
}

// Each round moves rows to the annex and from there to the gallery, never to both or neither.
TEST(Concurrency, ReadersSeeEachPromotedRowOnce) {
  constexpr std::size_t kBatch = 3;
  Gallery gallery(1, Metric::dot);
  std::atomic<int> reads = 0;
  const auto read = [&](const std::stop_token& stop) {
    for (std::size_t seen = 0; !stop.stop_requested(); ++reads) {
      const Keys ids = gallery.search({{0}}, SIZE_MAX).ids();
      EXPECT_GE(ids.size(), seen);
      seen = ids.size();
      EXPECT_EQ(ids, Keys::consecutive(0, ids.size() / kBatch * kBatch));
      const Keys labels = gallery.identify({{1}, {2}}, 0, {.one_to_one = true}).labels();
      EXPECT_EQ(labels[0].has_value(), labels[1].has_value());
    }
  };
  const std::array readers{std::jthread(read), std::jthread(read)};
  for (int round = 1; (round <= 40 || reads < 40) && !HasFailure(); ++round) {
    gallery.annex().promote({{1}, {2}, {3}}, {round, round + 1, round + 2});
    if (round % 2 == 0) gallery.annex().commit();
  }
}

TEST(Concurrency, ThreadsShareTheLabelsOfOneDistinctSearch) {
  for (const char* kind : {"gaussian", "worst_to_best"}) {
    const Problem problem = make_problem(kind, Metric::dot, {24000, 3, 32}, 1);
    Random random(1);
    Labels labels;
    for (int row = 0; row < 24000; ++row) labels.emplace_back(row % 2 == 0 ? 0 : random.below(900));
    const Answers ranking = distinct(rank_all(problem), labels);
    Gallery gallery(32, problem.metric, {.backend = "cpu", .threads = 4});
    gallery.add(problem.rows.view(), {.labels = labels});
    for (const std::size_t k : {2U, 40U, 65U, 300U}) {
      const Result result = gallery.search(problem.queries.view(), k, {.distinct = true});
      EXPECT_GT(result.stats().threads, 1U);
      EXPECT_TRUE(same_bits(result, top(ranking, k))) << kind << ", k = " << k;
    }
  }
}

TEST(Concurrency, EachThreadKeepsItsOwnError) {
  tn_metric metric = 0;
  ASSERT_EQ(tn_metric_from_name("mine", &metric), TN_ERROR_INPUT);
  std::thread([&] { EXPECT_EQ(tn_metric_from_name("theirs", &metric), TN_ERROR_INPUT); }).join();
  EXPECT_NE(std::string(tn_last_error()).find("mine"), std::string::npos);
}

}  // namespace
}  // namespace truenear::test

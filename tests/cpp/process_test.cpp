// How the library lives in its host process: threads, affinity and fork.
#include <gtest/gtest.h>
#include <sched.h>

#include <filesystem>
#include <thread>

#include "support/assertions.hpp"
#include "support/child_process.hpp"
#include "support/environment.hpp"

namespace truenear::test {
namespace {

std::ptrdiff_t threads_in_process() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

class Fork : public testing::Test {
 protected:
  void SetUp() override {
    if (kSanitized) GTEST_SKIP() << "sanitizer runtimes do not survive a fork among threads";
    gallery.add(problem.rows.view());
  }

  void expect_parallel_search() const {
    const Result result = gallery.search(problem.queries.view());
    EXPECT_TRUE(same_bits(result, wanted));
    EXPECT_GT(result.stats().threads, 1U);
  }

  void expect_write_and_search() {
    gallery.remove(gallery.add(problem.queries.view()));
    expect_parallel_search();
  }

  const Problem problem = make_problem("gaussian", Metric::l2, {8000, 32, 128}, 1);
  const Answers wanted = top(rank_all(problem), 10);
  Gallery gallery{128, Metric::l2, {.threads = 4}};
};

TEST_F(Fork, ChildSearchesAfterTheParentDid) {
  expect_parallel_search();
  EXPECT_TRUE(passes_in_child([&] { expect_write_and_search(); }));
  expect_parallel_search();
}

TEST_F(Fork, ChildWorksThoughOtherThreadsWereSearching) {
  const auto read = [&](const std::stop_token& stop) {
    while (!stop.stop_requested()) expect_parallel_search();
  };
  const std::array readers{std::jthread(read), std::jthread(read)};
  for (int i = 0; i < 20; ++i) ASSERT_TRUE(passes_in_child([&] { expect_write_and_search(); }));
}

// A child starts with one thread, whatever earlier tests left in the pool.
TEST_F(Fork, OnlyALargeSearchStartsThreads) {
  EXPECT_TRUE(passes_in_child([&] {
    Gallery small(128, Metric::l2, {.threads = 4});
    small.add(problem.rows.view(0, 100));
    EXPECT_EQ(small.search(problem.queries.view(0, 1)).stats().threads, 1U);
    EXPECT_EQ(threads_in_process(), 1);
    expect_parallel_search();
    EXPECT_GT(threads_in_process(), 1);
    EXPECT_LE(threads_in_process(), 4);
  }));
}

TEST(DefaultThreads, FollowAffinity) {
  const ScopedVariable unset("TRUENEAR_THREADS", nullptr);
  cpu_set_t before;
  ASSERT_EQ(sched_getaffinity(0, sizeof before, &before), 0);
  EXPECT_LE(Gallery(1).threads(), static_cast<std::size_t>(CPU_COUNT(&before)));

  cpu_set_t one{};
  CPU_SET(static_cast<std::size_t>(sched_getcpu()), &one);
  ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
  EXPECT_EQ(Gallery(1).threads(), 1U);
  ASSERT_EQ(sched_setaffinity(0, sizeof before, &before), 0);
}

TEST(DefaultThreads, FollowTheEnvironmentUnlessGiven) {
  const ScopedVariable threads("TRUENEAR_THREADS", "7");
  EXPECT_EQ(Gallery(1).threads(), 7U);
  EXPECT_EQ(Gallery(1, Metric::dot, {.threads = 3}).threads(), 3U);
}

TEST(DefaultBackend, IsTheReferenceOnlyWhenNamed) {
  const ScopedVariable unset("TRUENEAR_BACKEND", nullptr);
  EXPECT_EQ(Gallery(1).backend(), "cpu");
  const ScopedVariable named("TRUENEAR_BACKEND", "reference");
  EXPECT_EQ(Gallery(1).backend(), "reference");
}

}  // namespace
}  // namespace truenear::test

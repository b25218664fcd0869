// The plan of a scan, as a value.
#include "search/plan.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>

namespace truenear::core {
namespace {

constexpr size_t kRows = 100000;

Workload workload(size_t query_count, size_t eligible_rows = kRows, size_t panel_rows = kRows) {
  tn_work_shape shape{};
  shape.queries = 256;
  shape.multiplications = uint64_t{1} << 28;
  shape.waiting_cost = 4;
  shape.rescoring_cost = 24;
  shape.append_cost = 180;
  return {384, query_count, 10, eligible_rows, panel_rows, panel_rows, shape};
}

TEST(Plan, RouteFollowsTheFilterAndTheBatch) {
  EXPECT_EQ(plan_scan(workload(1), 2).route, Route::kInPlace);
  EXPECT_EQ(plan_scan(workload(1000, kRows / 2), 2).route, Route::kInPlace);
  EXPECT_EQ(plan_scan(workload(1000, 1000, 28000), 2).route, Route::kGathered);
  EXPECT_EQ(plan_scan(workload(1, 1000, 28000), 2).route, Route::kUnseen);
  // As many rows, side by side.
  EXPECT_EQ(plan_scan(workload(1000, 1000, 1024), 2).route, Route::kInPlace);
}

TEST(Plan, TakesNoRouteThatHasNoCost) {
  for (const size_t queries : {1U, 1000U}) {
    Workload work = workload(queries, 1000, 28000);
    work.shape.rescoring_cost = work.shape.append_cost = 0;
    EXPECT_EQ(plan_scan(work, 2).route, Route::kInPlace);
  }
}

TEST(Plan, AsksForSuggestionsOnlyWhereLayoutsMeetRisingCutoffs) {
  Workload work = workload(1);
  EXPECT_GE(plan_scan(work, 1).suggestions, work.depth);
  work.laid_out_rows = 0;
  EXPECT_EQ(plan_scan(work, 1).suggestions, 0U);
  work = workload(1);
  work.depth = 0;
  EXPECT_EQ(plan_scan(work, 1).suggestions, 0U);
  EXPECT_FALSE(plan_scan(work, 1).is_scattered);
}

TEST(Plan, KeepsToADevicesShape) {
  Workload work = workload(5000, 1000, 28000);
  work.shape.callers = 2;
  const Plan plan = plan_scan(work, 8);
  EXPECT_EQ(plan.route, Route::kInPlace);
  EXPECT_EQ(plan.callers, 2U);
  EXPECT_EQ(plan.threads(), 8U);
  EXPECT_LE(plan.group_size, work.shape.queries);
}

TEST(Plan, JudgesOneGroupOfADeviceOnAllThreads) {
  Workload work = workload(1000);
  work.shape.callers = 3;
  work.shape.queries = 1024;
  const Plan plan = plan_scan(work, 16);
  EXPECT_EQ(plan.group_size, 1000U);
  EXPECT_EQ(plan.slice_threads, 16U);
  EXPECT_LE(plan.slice_size * 16, plan.group_size);
  work.query_count = 1;
  EXPECT_EQ(plan_scan(work, 16).threads(), 1U);
}

TEST(Plan, BlocksAndChunksCoverEveryRowOnce) {
  constexpr std::array<size_t, 4> kSizes{65536, 1, 30400, 4063};
  for (const size_t queries : {1U, 7U, 1000U}) {
    for (const size_t threads : {1U, 5U}) {
      const Plan plan = plan_scan(workload(queries), threads);
      Scratch<BlockRange> blocks = cut_blocks(plan, kSizes);
      const Scratch<size_t> starts = cut_chunks(plan, blocks);
      EXPECT_EQ(starts.front(), 0U);
      EXPECT_EQ(starts.back(), blocks.size());
      EXPECT_EQ(std::ranges::adjacent_find(starts, std::greater_equal()), starts.end());
      EXPECT_GT(starts.size(), threads);

      std::ranges::sort(blocks, {}, &BlockRange::first_row);
      std::array<size_t, kSizes.size()> covered{};
      for (const BlockRange& block : blocks) {
        ASSERT_EQ(block.first_row, covered.at(block.part));
        ASSERT_EQ(block.first_row % 64, 0U);
        covered[block.part] += block.row_count;
      }
      EXPECT_EQ(covered, kSizes);
    }
  }
}

}  // namespace
}  // namespace truenear::core

// Every kernel of the function table, under the emulator, against a plain loop.
#include <gtest/gtest.h>

#include <algorithm>
#include <limits>
#include <list>
#include <random>
#include <thread>

#include "emulator/emulator.hpp"
#include "emulator/fenced_buffer.hpp"
#include "gpu/kernel_check.hpp"
#include "gpu/kernels/functions.hpp"
#include "gpu/runtime.hpp"
#include "gpu/scanner.hpp"
#include "gpu/words.hpp"
#include "module/generate.hpp"
#include "registry/host.hpp"
#include "support/data.hpp"

namespace truenear::emulator {
namespace {

using module::Function;
using Words = std::vector<uint32_t>;

constexpr float kInfinity = std::numeric_limits<float>::infinity();

uint32_t tiles(uint32_t count, uint32_t tile) { return (count + tile - 1) / tile; }

template <class... Arguments>
void launch_tiles(const Function& kernel, uint32_t rows, uint32_t queries, Arguments... arguments) {
  ASSERT_EQ(sizeof...(arguments), kernel.arguments.size());
  ASSERT_TRUE(has_kernel(kernel.name.c_str()));
  void* places[] = {&arguments...};
  launch(kernel.name.c_str(), tiles(rows, kernel.tile_rows) * tiles(queries, kernel.tile_queries),
         kernel.threads, places);
}

Words around(uint32_t tile) {
  Words counts{1, tile - 1, tile, tile + 1, 2 * tile + 2};
  std::erase(counts, 0);
  return counts;
}

std::vector<Function> kernels(std::string_view prefix) {
  auto functions = gpu::kernel_functions(module::Kind::kCuda);
  std::erase_if(functions,
                [&](const Function& kernel) { return !kernel.name.starts_with(prefix); });
  return functions;
}

gpu::OpenDevice& device() { return gpu::Runtime::instance(core::host()).open(0); }

const gpu::KernelSet& all_kernels() {
  static const gpu::KernelSet all(device(), module::source_image(module::Kind::kCuda, 0));
  return all;
}

// The self-check of the GPU host, at other sizes: masked rows as added and as a layout, with and
// without a depth.
class ScanKernel : public testing::TestWithParam<Function> {
 protected:
  static void check(const gpu::CheckShape& shape) {
    const gpu::LoadedKernel kernel(*device().device().load({}), GetParam());
    EXPECT_EQ(gpu::check_scan(device(), all_kernels(), kernel, shape), "")
        << shape.rows << " rows, " << shape.queries << " queries, " << shape.dim << " dimensions";
  }
};

INSTANTIATE_TEST_SUITE_P(Emulated, ScanKernel, testing::ValuesIn(kernels("tn_scan")),
                         [](const auto& each) { return each.param.name; });

TEST_P(ScanKernel, TakesAnyDimension) {
  for (uint32_t dim : Words{1, 3, 5, 9, 31, 33, 63, 64, 65, 127, 129, 191, 193, 257, 512, 771})
    check({.dim = dim, .rows = 131, .queries = GetParam().tile_queries + 1});
  // Every stage of these is narrow, and then none again.
  for (uint32_t dim : Words{2050, 4096, 32768, 65536})
    check({.dim = dim, .rows = 34, .queries = 2});
}

TEST_P(ScanKernel, TakesCountsAroundEachTileEdge) {
  for (uint32_t rows : around(GetParam().tile_rows)) {
    for (uint32_t queries : around(GetParam().tile_queries))
      check({.dim = 37, .rows = rows, .queries = queries});
  }
  for (uint32_t count : Words{2, 3, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 95, 96, 97})
    check({.dim = 37, .rows = count, .queries = count});
}

// A band has 1,536 rows, and a run 8,192.
TEST_P(ScanKernel, FindsRowsInAnyBandAndRun) {
  for (uint32_t first_row : Words{64, 1472, 1536})
    check({.dim = 70, .rows = 1700, .first_row = first_row, .queries = 2});
  check({.dim = 70, .rows = 8400, .first_row = 64, .queries = 2});
}

TEST_P(ScanKernel, RunsOnSeveralHostThreadsAtOnce) {
  std::vector<std::jthread> threads;
  for (uint32_t dim = 300; dim < 304; ++dim)
    threads.emplace_back([dim] { check({.dim = dim, .rows = 500, .queries = 11}); });
}

// No cutoff ever rises here, so the device's own thresholds are all that keeps the list short.
TEST(Trip, BringsFewOfAMillionRows) {
  constexpr size_t kSegmentRows = 65536;
  const test::Table rows = test::gaussian(16 * kSegmentRows, 32, 1);
  const test::Table query = test::gaussian(1, rows.dim, 2);
  gpu::Session session(device(), all_kernels(), {.host = &core::host(), .dim = rows.dim}, true);
  const std::vector<uint64_t> mask(kSegmentRows / 64, UINT64_MAX);
  std::list<gpu::Segment> segments;
  std::vector<tn_block> blocks;
  for (size_t first = 0; first < rows.size(); first += kSegmentRows) {
    segments.emplace_back(session, rows.row(first).data(), kSegmentRows).append(0, kSegmentRows, 2);
    blocks.push_back(
        {reinterpret_cast<tn_segment*>(&segments.back()), mask.data(), 0, kSegmentRows});
  }
  const double cutoff = -HUGE_VAL;
  const auto count = [](void* total, const tn_candidate* /*some*/, size_t more) -> tn_status {
    *static_cast<size_t*>(total) += more;
    return TN_OK;
  };
  size_t candidates = 0;
  uint64_t values_read = 0;
  uint64_t round_trips = 0;
  ASSERT_EQ(gpu::Scanner(session, query.values.data(), 1)
                .scan({.blocks = blocks.data(),
                       .block_count = blocks.size(),
                       .cutoffs = &cutoff,
                       .report = count,
                       .context = &candidates,
                       .depth = 10,
                       .values_read = &values_read,
                       .round_trips = &round_trips}),
            TN_OK);
  EXPECT_EQ(round_trips, 1U);
  EXPECT_GE(candidates, 10U);
  EXPECT_LT(candidates, 60U);
}

// One member's list through tn_select. Candidate i is of row i, and has a width of 1.
struct Selection {
  Selection(const std::vector<float>& margins, uint32_t depth, uint32_t capacity, uint32_t room) {
    std::vector<gpu::Candidate> list(capacity);
    for (uint32_t row = 0; row < std::min<size_t>(capacity, margins.size()); ++row)
      list[row] = {margins[row], 1, row};
    constexpr uint32_t kMembersAt = gpu::kWords<gpu::Counters>;
    const FencedBuffer lists(list);
    const FencedBuffer exchange(
        Words(kMembersAt + gpu::kWords<gpu::Member> + room * gpu::kWords<gpu::Candidate>));
    auto* state = reinterpret_cast<gpu::Member*>(exchange.data + kMembersAt);
    *state = {.threshold = -kInfinity, .count = gpu::word(margins.size())};
    launch_tiles(kernels(gpu::kSelectKernel).at(0), 1, 1, exchange.data, lists.data, kMembersAt, 1U,
                 capacity, depth, room);
    member = *state;
    for (uint32_t index = 0; member.overflow == 0 && index < member.count; ++index)
      rows.push_back(reinterpret_cast<const gpu::Candidate*>(state + 1)[index].row);
    std::ranges::sort(rows);
  }

  gpu::Member member{};
  Words rows;
};

TEST(SelectKernel, KeepsJustWhatReachesTheLowerBoundAtItsDepth) {
  std::mt19937 random(1);
  for (const float spread : {0.0F, 1e-3F, 3.0F, 1e30F}) {
    for (const uint32_t count : Words{1, 10, 255, 256, 257, 3000}) {
      std::vector<float> margins(count);
      for (float& margin : margins) margin = spread * std::normal_distribution<float>()(random);
      std::vector<float> sorted = margins;
      std::ranges::sort(sorted, std::greater());
      for (const uint32_t depth : Words{1, 1 + count / 3, count}) {
        const Selection found(margins, depth, count, count);
        const float lower = sorted[depth - 1] - 1;
        EXPECT_LT(found.member.threshold, lower);
        EXPECT_GT(found.member.threshold, lower - 1e-4F * std::abs(lower));
        Words wanted;
        for (uint32_t row = 0; row < count; ++row) {
          if (margins[row] >= found.member.threshold) wanted.push_back(row);
        }
        EXPECT_EQ(found.rows, wanted) << spread << ", " << count << ", " << depth;
      }
    }
  }
}

TEST(SelectKernel, RaisesNothingWithoutEnoughRows) {
  for (const uint32_t depth : Words{0, 4}) {
    const Selection found({5, -7, 9}, depth, 8, 8);
    EXPECT_EQ(found.member.threshold, -kInfinity);
    EXPECT_EQ(found.rows, (Words{0, 1, 2}));
  }
}

TEST(SelectKernel, TellsOfEachOverflow) {
  const std::vector<float> margins{10, 20, 30, 40, 50};
  const Selection long_list(margins, 1, 4, 8);
  EXPECT_EQ(long_list.member.overflow, 5U);
  EXPECT_NEAR(long_list.member.threshold, 39, 1e-3);
  EXPECT_EQ(Selection(margins, 0, 5, 4).member.overflow, 5U);
  EXPECT_EQ(Selection(margins, 0, 5, 5).member.overflow, 0U);
}

// Small integers, so that every order of summing gives the same floats.
std::vector<float> whole_numbers(uint32_t count) {
  std::mt19937 random(count);
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(random() % 31) - 15;
  return values;
}

void check_multiply(const Function& kernel, uint32_t dim, uint32_t row_count,
                    uint32_t query_count) {
  constexpr uint32_t kFirstRow = 3;
  const FencedBuffer rows(whole_numbers((kFirstRow + row_count) * dim));
  const FencedBuffer queries(whole_numbers(query_count * dim));
  std::vector<float> expected(size_t{query_count} * row_count);
  for (size_t pair = 0; pair < expected.size(); ++pair) {
    const float* query = queries.data + pair / row_count * dim;
    const float* row = rows.data + (kFirstRow + pair % row_count) * dim;
    for (uint32_t at = 0; at < dim; ++at) expected[pair] += query[at] * row[at];
  }
  const FencedBuffer products(std::vector(expected.size(), kInfinity));
  launch_tiles(kernel, row_count, query_count, rows.data, kFirstRow, row_count, dim, queries.data,
               query_count, products.data);
  EXPECT_TRUE(std::equal(expected.begin(), expected.end(), products.data))
      << row_count << " rows, " << query_count << " queries, " << dim << " dimensions";
}

TEST(MultiplyKernel, TakesAnyShape) {
  const Function kernel = kernels(gpu::kMultiplyKernel).at(0);
  for (uint32_t dim : around(32)) {
    for (uint32_t rows : around(kernel.tile_rows)) {
      for (uint32_t queries : around(kernel.tile_queries))
        check_multiply(kernel, dim, rows, queries);
    }
  }
}

TEST(Emulator, KnowsNoOtherKernel) { EXPECT_FALSE(has_kernel("tn_scan")); }

}  // namespace
}  // namespace truenear::emulator

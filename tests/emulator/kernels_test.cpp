// Every kernel of the function table, under the emulator, against a plain loop.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <limits>
#include <optional>
#include <random>
#include <thread>

#include "codes/panel.hpp"
#include "emulator/emulator.hpp"
#include "emulator/fenced_buffer.hpp"
#include "gpu/kernels/functions.hpp"

namespace truenear::emulator {
namespace {

using module::Function;
using Words = std::vector<uint32_t>;
using Result = std::array<uint32_t, 3>;  // the margin's bits, the query and the row

constexpr uint32_t kPanelRows = codes::kPanelRows;
constexpr uint32_t kRowBase = 1000;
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

struct Case {
  uint32_t dim = 37;
  uint32_t rows = 150;
  uint32_t queries = 11;
  uint32_t first_panel = 0;
  Words mask;                        // repeated over the panels; empty for none
  std::optional<int8_t> row_code;    // for every code, in place of random ones
  std::optional<int8_t> query_code;  // likewise
  std::optional<float> threshold;    // otherwise a margin of each query's own, to test equality
  std::optional<uint32_t> capacity;  // otherwise just enough
};

// Lays a case out as interface.cl says, and works out its results from the plain codes.
class Scan {
 public:
  explicit Scan(Case given) : case_(std::move(given)), steps_(tiles(case_.dim, 4)) {
    const uint32_t panel_count = tiles(case_.rows, kPanelRows);
    for (uint32_t panel = 0; panel < case_.first_panel + panel_count; ++panel) add_panel();
    for (uint32_t panel = 0; panel < panel_count && !case_.mask.empty(); ++panel) {
      mask_.push_back(case_.mask[panel % case_.mask.size()]);
    }
    for (uint32_t query = 0; query < case_.queries; ++query) add_query(query);
    std::ranges::sort(expected_);
  }

  void check(const Function& kernel) const {
    SCOPED_TRACE(testing::Message() << case_.rows << " rows, " << case_.queries << " queries, "
                                    << case_.dim << " dimensions");
    const auto total = static_cast<uint32_t>(expected_.size());
    const uint32_t capacity = case_.capacity.value_or(total);
    Words words{0xDEAD};
    const uint32_t mask_at = mask_.empty() ? ~0U : append(words, mask_);
    const uint32_t thresholds_at = append(words, thresholds_);
    const uint32_t results_at = append(words, Words(1 + 3 * capacity));
    const FencedBuffer panels(panels_), queries(queries_), exchange(words);
    launch_tiles(kernel, case_.rows, case_.queries, panels.data, case_.first_panel, case_.rows,
                 steps_, queries.data, case_.queries, exchange.data, mask_at, thresholds_at,
                 results_at, capacity, kRowBase);

    ASSERT_TRUE(std::equal(words.begin(), words.begin() + results_at, exchange.data));
    ASSERT_EQ(exchange.data[results_at], total);
    std::vector<Result> found(std::min(total, capacity));
    const uint32_t* next = exchange.data + results_at + 1;
    for (Result& result : found) result = {*next++, *next++, *next++};
    std::ranges::sort(found);
    ASSERT_TRUE(std::ranges::includes(expected_, found));
  }

 private:
  using Codes = std::vector<int8_t>;

  static uint32_t append(Words& words, const Words& more) {
    words.insert(words.end(), more.begin(), more.end());
    return static_cast<uint32_t>(words.size() - more.size());
  }

  static Words pack(const Codes& values, size_t word_count) {
    Words words(word_count);
    std::memcpy(words.data(), values.data(), values.size());
    return words;
  }

  Codes make_codes(std::optional<int8_t> fixed) {
    Codes values(case_.dim);
    for (int8_t& value : values) value = fixed ? *fixed : static_cast<int8_t>(random_());
    return values;
  }

  float make_term(float least) { return std::uniform_real_distribution(least, 1.0F)(random_); }

  void add_panel() {
    const size_t bytes = codes::Panel::bytes(case_.dim);
    std::vector<codes::Panel> storage(bytes / sizeof(codes::Panel) + 1);
    for (uint32_t row = 0; row < kPanelRows; ++row) {
      row_codes_.push_back(make_codes(case_.row_code));
      row_terms_.push_back({make_term(0.1F) / 64, make_term(0), make_term(0), make_term(-1)});
      storage[0].store(row, row_terms_.back(), pack(row_codes_.back(), steps_).data(), steps_);
    }
    const size_t start = panels_.size();
    panels_.resize(start + bytes / 4);
    std::memcpy(&panels_[start], storage.data(), bytes);
  }

  void add_query(uint32_t query) {
    const Codes values = make_codes(case_.query_code);
    const codes::QueryTerms terms{make_term(0.1F) / 64, make_term(0), make_term(0), make_term(-1),
                                  0};
    Words header;
    for (float term : {terms.scale, terms.norm, terms.error, terms.weight}) {
      header.push_back(std::bit_cast<uint32_t>(term));
    }
    header.resize(16);
    for (int8_t value : values) header[4] += static_cast<uint32_t>(value);
    append(queries_, header);
    append(queries_, pack(values, size_t{tiles(steps_, 16)} * 16));

    std::vector<float> margins;
    for (uint32_t row = 0; row < case_.rows; ++row) {
      const uint32_t stored = case_.first_panel * kPanelRows + row;
      int32_t product = 0;
      for (uint32_t at = 0; at < case_.dim; ++at) product += values[at] * row_codes_[stored][at];
      margins.push_back(codes::margin(product, terms, row_terms_[stored]));
    }
    const float threshold = case_.threshold.value_or(margins[random_() % case_.rows]);
    thresholds_.push_back(std::bit_cast<uint32_t>(threshold));
    for (uint32_t row = 0; row < case_.rows; ++row) {
      if (!mask_.empty() && (mask_[row / kPanelRows] >> row % kPanelRows & 1) == 0) continue;
      if (margins[row] < threshold) continue;
      expected_.push_back({std::bit_cast<uint32_t>(margins[row]), query, kRowBase + row});
    }
  }

  Case case_;
  uint32_t steps_;
  std::mt19937 random_{case_.dim + 1000 * case_.rows + case_.queries};
  std::vector<Codes> row_codes_;
  std::vector<codes::RowTerms> row_terms_;
  Words panels_, queries_, mask_, thresholds_;
  std::vector<Result> expected_;
};

Words around(uint32_t tile) {
  Words counts{1, tile - 1, tile, tile + 1, 2 * tile + 2};
  std::erase(counts, 0);
  return counts;
}

std::vector<Function> kernels(bool scans) {
  auto functions = gpu::kernel_functions(module::Kind::kCuda);
  std::erase_if(functions, [&](const Function& kernel) {
    return (kernel.name == gpu::kMultiplyKernel) == scans;
  });
  return functions;
}

class ScanKernel : public testing::TestWithParam<Function> {
 protected:
  static void check(const Case& given) { Scan(given).check(GetParam()); }
};

INSTANTIATE_TEST_SUITE_P(Emulated, ScanKernel, testing::ValuesIn(kernels(true)),
                         [](const auto& each) { return each.param.name; });

TEST_P(ScanKernel, TakesAnyDimension) {
  for (uint32_t dim :
       Words{1, 3, 4, 5, 31, 33, 63, 64, 65, 127, 128, 129, 191, 193, 257, 512, 771}) {
    check({.dim = dim, .rows = 131, .queries = GetParam().tile_queries + 1});
  }
}

TEST_P(ScanKernel, TakesCountsAroundEachTileEdge) {
  for (uint32_t rows : around(GetParam().tile_rows)) {
    for (uint32_t queries : around(GetParam().tile_queries)) {
      check({.rows = rows, .queries = queries});
    }
  }
  for (uint32_t count : Words{2, 3, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 95, 96, 97}) {
    check({.rows = count, .queries = count, .threshold = -kInfinity});
  }
}

TEST_P(ScanKernel, StartsAtAnyPanel) {
  for (uint32_t panel : Words{1, 3, 4}) check({.first_panel = panel, .mask = {0x0F0F1234, ~0U}});
}

TEST_P(ScanKernel, ReportsOnlyEligibleRows) {
  for (const Words& mask :
       {Words{0}, Words{~0U}, Words{1, 0, 1U << 31}, Words{0x9E3779B9, 0, 0x5A}}) {
    check({.rows = 300, .mask = mask, .threshold = -kInfinity});
  }
}

TEST_P(ScanKernel, ReportsNothingUnderAnInfiniteThreshold) { check({.threshold = kInfinity}); }

TEST_P(ScanKernel, SumsExtremeCodesOfTheLargestDimension) {
  for (int8_t row_code : {int8_t{-128}, int8_t{127}}) {
    for (int8_t query_code : {int8_t{-128}, int8_t{127}}) {
      check(
          {.dim = 65536, .rows = 2, .queries = 1, .row_code = row_code, .query_code = query_code});
    }
  }
}

TEST_P(ScanKernel, KeepsCountingWhenTheResultsOverflow) {
  for (uint32_t capacity : Words{0, 1, 150 * 11 - 1}) {
    check({.threshold = -kInfinity, .capacity = capacity});
  }
}

TEST_P(ScanKernel, RunsOnSeveralHostThreadsAtOnce) {
  std::vector<std::jthread> threads;
  for (uint32_t dim = 300; dim < 304; ++dim) {
    threads.emplace_back([dim] { check({.dim = dim, .rows = 1000}); });
  }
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
  const Function kernel = kernels(false).at(0);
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

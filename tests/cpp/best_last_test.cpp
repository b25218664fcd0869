#include "search/best_last.hpp"

#include <gtest/gtest.h>

#include <functional>
#include <random>
#include <utility>
#include <vector>

namespace truenear::test {
namespace {

// The second number breaks ties, as an id does.
using Item = std::pair<float, std::size_t>;

TEST(BestLast, LeavesNoBetterItemBehind) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same items every time
  std::normal_distribution<float> normal;
  const std::function<float(std::size_t)> kinds[] = {
      [&](std::size_t) { return normal(random); },
      [&](std::size_t) { return std::round(normal(random)); },
      [&](std::size_t) { return 1.0F; },
      [&](std::size_t) { return 1e-43F * normal(random); },
      [&](std::size_t index) { return index == 7 ? 1e35F : normal(random); },
      [&](std::size_t index) { return index % 9 == 0 ? HUGE_VALF : normal(random); }};
  for (const auto& value_at : kinds) {
    for (const std::size_t count : {0U, 1U, 10U, 333U, 999U, 1000U, 5000U}) {
      std::vector<Item> items;
      for (std::size_t index = 0; index < 1000; ++index) items.emplace_back(value_at(index), index);
      std::vector<Item> sorted = items;
      std::sort(sorted.begin(), sorted.end());

      const std::size_t best = core::move_best_last(
          std::span(items), count, [](const Item& item) { return item.first; }, std::less());
      EXPECT_GE(best, std::min(count, items.size()));
      EXPECT_LE(best, count + count / 16);
      const auto border = items.end() - static_cast<std::ptrdiff_t>(best);
      std::sort(items.begin(), border);
      std::sort(border, items.end());
      EXPECT_EQ(items, sorted) << count << " wanted";
    }
  }
}

}  // namespace
}  // namespace truenear::test

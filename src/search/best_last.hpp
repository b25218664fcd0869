#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <span>

namespace truenear::core {

// Moves the `count` best items to the end, or up to a sixteenth more, and returns their number. An
// item of higher value(item) must be better. Counting the values in bins needs no unpredictable
// branch, which takes most of std::nth_element's time.
template <class Item, class Value, class IsWorse>
size_t move_best_last(std::span<Item> items, size_t count, const Value& value,
                      const IsWorse& is_worse) {
  constexpr size_t kBins = 256;
  if (count == 0 || count >= items.size()) return std::min(count, items.size());
  auto low = value(items[0]);
  auto high = low;
  for (const Item& item : items) {
    low = std::min(low, value(item));
    high = std::max(high, value(item));
  }
  const auto bins_per_unit = (kBins - 1) / (high - low);
  if (std::isnormal(bins_per_unit)) {
    const auto bin_of = [&](const Item& item) {
      return static_cast<uint32_t>((value(item) - low) * bins_per_unit);
    };
    std::array<uint32_t, kBins> sizes{};
    for (const Item& item : items) ++sizes[bin_of(item)];
    size_t first_bin = kBins;
    size_t above = 0;
    while (above < count) above += sizes[--first_bin];
    for (Item* front = items.data(); Item & item : items) {
      const bool is_under = bin_of(item) < first_bin;
      std::swap(item, *front);
      front += static_cast<size_t>(is_under);
    }
    if (above <= count + count / 16) return above;
    items = items.last(above);
  }
  std::nth_element(items.begin(), items.last(count).begin(), items.end(), is_worse);
  return count;
}

}  // namespace truenear::core

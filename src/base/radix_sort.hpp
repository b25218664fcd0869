#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <utility>

#include "base/sizes.hpp"

namespace truenear::core {

// Sorts fewer than 2^32 items by rising key(item), a uint64_t, and keeps equal ones in order. It
// has no branch to mispredict, and its time grows with the span of bits in which the keys differ.
template <class Vector, class Key>
void radix_sort(Vector& items, Vector& spare, const Key& key) {
  constexpr size_t kWidestDigit = 11;
  uint64_t differing = 0;
  for (const auto& item : items) differing |= key(item) ^ key(items.front());
  if (differing == 0) return;
  const auto lowest = static_cast<size_t>(std::countr_zero(differing));
  const auto end = static_cast<size_t>(std::bit_width(differing));
  const size_t widest = std::clamp<size_t>(std::bit_width(items.size()) - 1, 4, kWidestDigit);
  const size_t width = divide_up(end - lowest, divide_up(end - lowest, widest));
  const size_t digits = size_t{1} << width;
  spare.resize(items.size());
  for (size_t shift = lowest; shift < end; shift += width) {
    std::array<uint32_t, size_t{1} << kWidestDigit> places;
    std::fill_n(places.begin(), digits, 0);
    for (const auto& item : items) ++places[key(item) >> shift & (digits - 1)];
    uint32_t before = 0;
    for (size_t digit = 0; digit < digits; ++digit) before += std::exchange(places[digit], before);
    for (const auto& item : items) spare[places[key(item) >> shift & (digits - 1)]++] = item;
    items.swap(spare);
  }
}

}  // namespace truenear::core

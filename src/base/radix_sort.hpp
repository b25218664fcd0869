#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <utility>

#include "base/sizes.hpp"

namespace truenear::core {

inline constexpr size_t kWidestDigit = 11;

inline size_t digit_bits_for(size_t item_count) {
  return std::clamp<size_t>(static_cast<size_t>(std::bit_width(item_count)) + 1, 4, kWidestDigit);
}

// Sorts fewer than 2^32 items by those bits of key(item) from `lowest` to before `end`, and keeps
// equal ones in order. It has no branch to mispredict.
template <class Vector, class Key>
void sort_by_digits(Vector& items, Vector& spare, const Key key, size_t lowest, size_t end) {
  if (end <= lowest) return;
  const size_t widest = digit_bits_for(items.size());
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

// The same by the whole key, a uint64_t. The time grows with the span of bits in which keys differ.
template <class Vector, class Key>
void radix_sort(Vector& items, Vector& spare, const Key& key) {
  uint64_t differing = 0;
  for (const auto& item : items) differing |= key(item) ^ key(items.front());
  sort_by_digits(items, spare, key, static_cast<size_t>(std::countr_zero(differing)),
                 static_cast<size_t>(std::bit_width(differing)));
}

}  // namespace truenear::core

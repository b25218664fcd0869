// A mask has a bit for each row.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

namespace truenear::core {

inline constexpr size_t kRowsPerWord = 64;

constexpr uint64_t row_bit(size_t row) { return uint64_t{1} << (row % kRowsPerWord); }

inline void set_bit(std::span<uint64_t> words, size_t row) {
  words[row / kRowsPerWord] |= row_bit(row);
}

inline size_t count_set_bits(std::span<const uint64_t> words) {
  size_t count = 0;
  for (const uint64_t word : words) count += static_cast<size_t>(std::popcount(word));
  return count;
}

template <class Visit>
void for_each_set_bit(std::span<const uint64_t> words, const Visit& visit) {
  for (size_t word = 0; word < words.size(); ++word) {
    for (uint64_t bits = words[word]; bits != 0; bits &= bits - 1) {
      visit(word * kRowsPerWord + static_cast<size_t>(std::countr_zero(bits)));
    }
  }
}

}  // namespace truenear::core

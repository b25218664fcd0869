#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace truenear::core {

template <class Visit>
void for_each_bit(uint32_t bits, const Visit& visit) {
  for (; bits != 0; bits &= bits - 1) visit(static_cast<uint32_t>(std::countr_zero(bits)));
}

// A row of bits as words of 64, the last of them filled up with zeros.
constexpr size_t word_count(size_t bytes) { return (bytes + 7) / 8; }

inline uint64_t word_of(const std::byte* row, size_t bytes, size_t word) {
  uint64_t bits = 0;
  if (bytes < sizeof(bits)) {
    for (size_t at = 0; at < bytes; ++at) bits |= std::to_integer<uint64_t>(row[at]) << (8 * at);
    return bits;
  }
  // A short word is read together with the end of the one before.
  const size_t start = std::min(word * sizeof(bits), bytes - sizeof(bits));
  std::memcpy(&bits, row + start, sizeof(bits));
  return bits >> (8 * (word * sizeof(bits) - start));
}

}  // namespace truenear::core

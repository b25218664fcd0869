#include "base/crc32c.hpp"

#include <array>
#include <atomic>
#include <cstring>

#include "base/os/cpu_report.hpp"

#if defined(__x86_64__)
#include <nmmintrin.h>
#endif

namespace truenear::core {
namespace {

using Table = std::array<uint32_t, 256>;

// A state is a polynomial over GF(2) with x^0 in its highest bit.
constexpr uint32_t kPolynomial = 0x82F63B78;
[[maybe_unused]] constexpr uint32_t kOne = 0x80000000;

constexpr uint32_t times_x(uint32_t state) {
  return state >> 1U ^ ((state & 1U) != 0 ? kPolynomial : 0);
}

// Table n gives what a byte adds to the state once n more bytes have followed it.
constexpr auto kByteTables = [] {
  std::array<Table, 8> tables{};
  for (uint32_t byte = 0; byte < 256; ++byte) {
    uint32_t state = byte;
    for (Table& table : tables) {
      for (int bit = 0; bit < 8; ++bit) state = times_x(state);
      table[byte] = state;
    }
  }
  return tables;
}();

#if defined(__x86_64__)

constexpr size_t kStreamBytes = 1024;

constexpr uint32_t multiply(uint32_t left, uint32_t right) {
  uint32_t product = 0;
  for (; left != 0; left <<= 1U, right = times_x(right)) {
    if ((left & kOne) != 0) product ^= right;
  }
  return product;
}

// What each byte of a state becomes after kStreamBytes of zeros.
constexpr auto kSkipTables = [] {
  uint32_t factor = kOne;
  for (size_t bit = 0; bit < 8 * kStreamBytes; ++bit) factor = times_x(factor);
  std::array<Table, 4> tables{};
  for (uint32_t place = 0; place < 4; ++place) {
    for (uint32_t byte = 0; byte < 256; ++byte) {
      tables[place][byte] = multiply(byte << 8 * place, factor);
    }
  }
  return tables;
}();

uint64_t skip_stream(uint64_t state) {
  return kSkipTables[0][state & 0xFFU] ^ kSkipTables[1][state >> 8U & 0xFFU] ^
         kSkipTables[2][state >> 16U & 0xFFU] ^ kSkipTables[3][state >> 24U & 0xFFU];
}

uint64_t word_at(const uint8_t* bytes) {
  uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof(word));
  return word;
}

// The instruction takes three cycles but can start every cycle, so three streams run side by side.
__attribute__((target("sse4.2,crc32"))) uint32_t crc32c_sse42(uint32_t crc, const uint8_t* bytes,
                                                              size_t size) {
  uint64_t state = ~crc;
  for (; size >= 3 * kStreamBytes; size -= 3 * kStreamBytes, bytes += 3 * kStreamBytes) {
    uint64_t second = 0;
    uint64_t third = 0;
    for (size_t at = 0; at < kStreamBytes; at += 8) {
      state = _mm_crc32_u64(state, word_at(bytes + at));
      second = _mm_crc32_u64(second, word_at(bytes + kStreamBytes + at));
      third = _mm_crc32_u64(third, word_at(bytes + 2 * kStreamBytes + at));
    }
    state = skip_stream(skip_stream(state) ^ second) ^ third;
  }
  for (; size >= 8; size -= 8, bytes += 8) state = _mm_crc32_u64(state, word_at(bytes));
  auto rest = static_cast<uint32_t>(state);
  for (; size > 0; --size) rest = _mm_crc32_u8(rest, *bytes++);
  return ~rest;
}

#endif

}  // namespace

uint32_t crc32c_portable(uint32_t crc, const void* data, size_t size) {
  const auto* bytes = static_cast<const uint8_t*>(data);
  uint32_t state = ~crc;
  for (; size >= 8; size -= 8, bytes += 8) {
    uint32_t next = 0;
#pragma GCC unroll 8
    for (size_t at = 0; at < 8; ++at, state >>= 8U) {
      next ^= kByteTables[7 - at][(state ^ bytes[at]) & 0xFFU];
    }
    state = next;
  }
  for (; size > 0; --size) state = state >> 8U ^ kByteTables[0][(state ^ *bytes++) & 0xFFU];
  return ~state;
}

uint32_t crc32c(uint32_t crc, const void* data, size_t size) {
#if defined(__x86_64__)
  constexpr uint32_t kSse42 = 1U << 20U;
  // Threads that race here find the same, and there is no lock for a fork to leave held.
  static constinit std::atomic<uint32_t> features{0};
  if (features.load(std::memory_order_relaxed) == 0)
    features.store(read_cpu_report().leaf1_ecx | 1U, std::memory_order_relaxed);
  if ((features.load(std::memory_order_relaxed) & kSse42) != 0) {
    return crc32c_sse42(crc, static_cast<const uint8_t*>(data), size);
  }
#endif
  return crc32c_portable(crc, data, size);
}

}  // namespace truenear::core

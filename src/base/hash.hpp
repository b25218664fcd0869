#pragma once

#include <cstdint>

namespace truenear::core {

// Ids and values are often consecutive or share their low bits; this spreads them over all 64.
constexpr uint64_t spread_bits(uint64_t bits) {
  for (int round = 0; round < 2; ++round) bits = (bits ^ (bits >> 32U)) * 0x9E3779B97F4A7C15U;
  return bits ^ (bits >> 32U);
}

}  // namespace truenear::core

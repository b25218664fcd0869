#pragma once

#include <bit>
#include <cstdint>

namespace truenear::core {

template <class Visit>
void for_each_bit(uint32_t bits, const Visit& visit) {
  for (; bits != 0; bits &= bits - 1) visit(static_cast<uint32_t>(std::countr_zero(bits)));
}

}  // namespace truenear::core

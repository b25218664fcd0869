#pragma once

#include <algorithm>
#include <cstddef>

namespace truenear::core {

constexpr size_t divide_up(size_t value, size_t divisor) { return (value + divisor - 1) / divisor; }
constexpr size_t round_up(size_t value, size_t multiple) {
  return divide_up(value, multiple) * multiple;
}

// Makes room for `extra` more elements. Unlike reserve(), repeated calls cost amortised O(1).
template <class Container>
void reserve_more(Container& container, size_t extra) {
  const size_t needed = container.size() + extra;
  if (needed > container.capacity()) container.reserve(std::max(needed, 2 * container.capacity()));
}

}  // namespace truenear::core

#pragma once

#include <algorithm>
#include <bit>
#include <span>

#include "cpu/kernel.hpp"
#include "cpu/panels.hpp"

namespace truenear::cpu {

// A panel of one of a request's blocks.
struct PanelRef {
  uint32_t block;
  uint32_t first_row;
  uint32_t eligible;
};

// Some dozens of panels of one segment.
using Piece = std::span<const PanelRef>;

inline Strip strip_of(const Panels& panels, Piece piece) {
  Strip strip{};
  for (const PanelRef& panel : piece.first(std::min(piece.size(), kStripPanels))) {
    strip.panels[strip.count++] = &panels.of(panel.first_row);
  }
  return strip;
}

template <class Visit>
void for_each_row(uint32_t rows, const Visit& visit) {
  for (; rows != 0; rows &= rows - 1) visit(static_cast<uint32_t>(std::countr_zero(rows)));
}

// Plain arithmetic, which vectorises, where std::popcount would be a call on the oldest x86-64.
constexpr uint32_t count_rows(uint32_t rows) {
  rows -= rows >> 1U & 0x55555555U;
  rows = (rows & 0x33333333U) + (rows >> 2U & 0x33333333U);
  rows = (rows + (rows >> 4U)) & 0x0F0F0F0FU;
  rows += rows >> 8U;
  return (rows + (rows >> 16U)) & 0x3FU;
}

}  // namespace truenear::cpu

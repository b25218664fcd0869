#pragma once

#include <truenear/plugin.h>

#include "codes/encoder.hpp"
#include "codes/panel.hpp"

namespace truenear::codes {

// How a gallery's rows are coded.
struct RowCoder {
  // Writes `count` packed rows to `panels`, as its rows `first_row` and up. If it throws, nothing
  // was written.
  void encode(const float* rows, size_t count, const Frame& frame, std::byte* panels,
              size_t first_row, size_t threads) const;

  const tn_host* host;
  size_t dim;
  tn_metric metric;
  core::Isa isa;
};

}  // namespace truenear::codes

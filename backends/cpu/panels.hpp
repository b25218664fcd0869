#pragma once

#include "codes/panel.hpp"

namespace truenear::cpu {

// A run of panels of one dimension.
struct Panels {
  const std::byte* bytes;
  size_t dim;

  // The panel that holds this row.
  [[nodiscard]] const codes::Panel& of(size_t row) const {
    return codes::Panel::at(bytes, row, dim);
  }
};

}  // namespace truenear::cpu

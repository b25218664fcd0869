// Codes are stored in panels of 32 rows, interleaved so that one vector lane (or GPU thread)
// follows one row and no sum across lanes is needed:
//
//   terms   scale[32]  error[32]  norm[32]  bias[32]                  512 bytes
//   step 0  row 0: d0 d1 d2 d3 | row 1: d0 d1 d2 d3 | ... | row 31    128 bytes
//   step 1  row 0: d4 d5 d6 d7 | ...
//
// A byte is its code plus 128, since x86 multiplies unsigned by signed bytes. Panels lie one after
// another, aligned to 64 bytes. The last one is whole too; its unused rows hold anything finite.
#pragma once

#include <cstddef>
#include <cstdint>

#include "codes/frame.hpp"
#include "codes/terms.hpp"

namespace truenear::codes {

inline constexpr size_t kPanelRows = 32;
inline constexpr size_t kStepBytes = kPanelRows * kStepDims;
inline constexpr int32_t kCodeOffset = 128;

// The start of a panel; its steps follow.
struct alignas(64) Panel {
  float scale[kPanelRows];
  float error[kPanelRows];
  float norm[kPanelRows];
  float bias[kPanelRows];

  static constexpr size_t bytes(size_t dim) { return sizeof(Panel) + step_count(dim) * kStepBytes; }

  // The panel that holds this row.
  static Panel& at(std::byte* panels, size_t row, size_t dim) {
    return *reinterpret_cast<Panel*>(panels + row / kPanelRows * bytes(dim));
  }

  static const Panel& at(const std::byte* panels, size_t row, size_t dim) {
    return *reinterpret_cast<const Panel*>(panels + row / kPanelRows * bytes(dim));
  }

  [[nodiscard]] const uint8_t* steps() const { return reinterpret_cast<const uint8_t*>(this + 1); }
  [[nodiscard]] RowTerms terms(size_t row) const {
    return {scale[row], error[row], norm[row], bias[row]};
  }

  void set_terms(size_t row, const RowTerms& terms) {
    scale[row] = terms.scale;
    error[row] = terms.error;
    norm[row] = terms.norm;
    bias[row] = terms.bias;
  }

  void store(size_t row, const RowTerms& terms, const uint32_t* signed_codes, size_t step_total) {
    set_terms(row, terms);
    uint32_t* words = reinterpret_cast<uint32_t*>(this + 1) + row;
    for (size_t step = 0; step < step_total; ++step) {
      words[step * kPanelRows] = signed_codes[step] ^ 0x80808080U;
    }
  }
};

}  // namespace truenear::codes

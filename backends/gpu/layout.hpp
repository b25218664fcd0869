// The host's side of kernels/interface.cl.
#pragma once

#include <cstdint>

#include "base/sizes.hpp"
#include "codes/panel.hpp"

namespace truenear::gpu {

inline constexpr uint32_t kNoMask = 0xFFFFFFFF;

struct QueryHead {
  float scale;
  float norm;
  float error;
  float weight;
  int32_t code_sum;
  uint32_t zeros[11];
};

inline constexpr size_t kQueryHeadWords = sizeof(QueryHead) / sizeof(uint32_t);
static_assert(kQueryHeadWords == 16);

constexpr size_t query_words(size_t dim) {
  return kQueryHeadWords + core::round_up(codes::step_count(dim), 16);
}

inline QueryHead head_of(const codes::QueryTerms& terms, const uint32_t* codes, size_t dim) {
  QueryHead head{terms.scale, terms.norm, terms.error, terms.weight, 0, {}};
  const auto* bytes = reinterpret_cast<const int8_t*>(codes);
  for (size_t index = 0; index < dim; ++index) head.code_sum += bytes[index];
  return head;
}

struct Result {
  float margin;
  uint32_t query;
  uint32_t row;
};

constexpr size_t panel_bytes_for(size_t rows, size_t dim) {
  return core::divide_up(rows, codes::kPanelRows) * codes::Panel::bytes(dim);
}

}  // namespace truenear::gpu

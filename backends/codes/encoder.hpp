// Turns rows and queries into 8-bit codes of one stage, as the GPU kernels scan them, and the terms
// of their bound.
#pragma once

#include <cstdint>
#include <vector>

#include "base/isa.hpp"
#include "codes/frame.hpp"
#include "codes/terms.hpp"

namespace truenear::codes {

// For one thread at a time.
class Encoder {
 public:
  Encoder(size_t dim, tn_metric metric, core::Isa isa);

  // Both write step_count(dim) words of four signed codes, the first dimension in the first byte.
  RowTerms encode_row(const float* row, const Frame& frame, uint32_t* codes);
  QueryTerms encode_query(const float* query, const Frame& frame, uint32_t* codes);

 private:
  size_t dim_;
  tn_metric metric_;
  core::Isa isa_;
  std::vector<double> scratch_;
};

}  // namespace truenear::codes

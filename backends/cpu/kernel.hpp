// The contract of a CPU scan kernel.
//
// A kernel multiplies a few panels (codes/panel.hpp) by every query of a group, exactly, in
// integers. It forms each pair's margin (codes/terms.hpp) and writes out the eligible pairs whose
// margin is at least the query's threshold. Panels are always whole and `eligible` hides their
// unused rows, so the only edge that a kernel handles is the number of queries.
#pragma once

#include <cstdint>

#include "base/isa.hpp"
#include "codes/encoder.hpp"
#include "codes/panel.hpp"
#include "plugin/product.hpp"

namespace truenear::cpu {

struct CodedQueries {
  size_t count;
  size_t steps;
  size_t chunks;
  const uint32_t* codes;  // count x steps
  // count x chunks: two 16-bit values that cancel the rows' offset of 128 in each lane of a chunk
  const uint32_t* chunk_starts;
  const codes::QueryTerms* terms;
  const float* thresholds;
};

// Up to this many queries, a scan waits for memory, which serves several streams of reads half as
// fast again as one. Such scans get strips of several panels; others get one at a time.
inline constexpr size_t kMostStreamingQueries = 2;
inline constexpr size_t kStripPanels = 6;

struct Strip {
  size_t count;
  const codes::Panel* panels[kStripPanels];
  uint32_t eligible[kStripPanels];
};

struct Survivor {
  float margin;
  uint32_t query;
  uint32_t row;  // 32 times the place of the panel in the strip, plus the row in the panel
};

using plugin::Product;

struct Kernel {
  const char* name;
  codes::CodeLimits query_limits;
  // Returns how many survivors it wrote; there is room for every pair. It may prefetch the panel
  // that would follow in memory.
  size_t (*scan)(const Strip& strip, const CodedQueries& queries, Survivor* survivors);
  // The float32 product behind scores(). It handles every size and allocates nothing.
  void (*multiply)(const Product& product);
};

// Rows are coded the same way for every kernel, so they keep to the strictest one's limits.
inline constexpr codes::CodeLimits kRowLimits{.lane_norm = 240,
                                              .pair_sum = codes::kNoLimits.pair_sum};

void multiply_portable(const Product& product);
extern const Kernel kPortableKernel;
#ifdef TRUENEAR_AVX2
void multiply_avx2(const Product& product);
extern const Kernel kAvx2Kernel;
#endif

}  // namespace truenear::cpu

// The contract of a CPU scan kernel.
//
// A kernel multiplies a few panels (codes/panel.hpp) by every query of a group, exactly, in
// integers. It writes each pair's margin (codes/terms.hpp) and whether that is at least the query's
// threshold, without a branch on either. Panels are always whole, so rows have no edge. A kernel
// takes any number of steps and of queries, with a strip of any 1 to kStripPanels panels, which
// need not be neighbours.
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
  const int32_t* starts;  // count: the value that cancels that offset in a whole 32-bit sum
  const codes::QueryTerms* terms;
  const float* thresholds;
};

// Up to this many queries, a scan waits for memory, which serves several streams of reads half as
// fast again as one. A kernel then reads a strip's panels side by side, and otherwise in turn.
inline constexpr size_t kMostStreamingQueries = 2;
inline constexpr size_t kStripPanels = 6;

struct Strip {
  size_t count;
  const codes::Panel* panels[kStripPanels];

  // What to prefetch during the work on a panel: the strip's next, or else what follows in memory.
  [[nodiscard]] const char* after(size_t place, size_t panel_bytes) const {
    return place + 1 < count ? reinterpret_cast<const char*>(panels[place + 1])
                             : reinterpret_cast<const char*>(panels[place]) + panel_bytes;
  }
};

struct Verdicts {
  float* margins;        // at query * margin_stride + 32 * the panel's place in the strip + the row
  size_t margin_stride;  // may be 0, to let the queries overwrite each other's
  uint32_t* passing;     // at the panel's place * the number of queries + query, a bit for each row

  [[nodiscard]] float* margins_of(size_t query, size_t place) const {
    return margins + query * margin_stride + place * codes::kPanelRows;
  }
};

using plugin::Product;

struct Kernel {
  const char* name;
  codes::CodeLimits query_limits;
  // It may prefetch the panel that would follow in memory.
  void (*scan)(const Strip& strip, const CodedQueries& queries, const Verdicts& out);
  // The float32 product behind scores(). It handles every size and allocates nothing.
  void (*multiply)(const Product& product);
};

// Rows are coded the same way for every kernel, so they keep to the strictest one's limits.
inline constexpr codes::CodeLimits kRowLimits{.lane_norm = 240,
                                              .pair_sum = codes::kNoLimits.pair_sum};

// The set must be one that core::can_run.
const Kernel& kernel_for(core::Isa isa);

// A query's entry in CodedQueries::starts, and one chunk's in chunk_starts.
int32_t sum_start(const uint32_t* query_codes, size_t steps);
uint32_t chunk_start(const uint32_t* chunk_codes, size_t steps);

// Each is defined only where base/isa.hpp defines its set's macro.
void multiply_portable(const Product& product);
void multiply_avx2(const Product& product);
extern const Kernel kPortableKernel;
extern const Kernel kAvx2Kernel;
extern const Kernel kAvxVnniKernel;
extern const Kernel kAvx512VnniKernel;
extern const Kernel kNeonDotprodKernel;
extern const Kernel kNeonI8mmKernel;

}  // namespace truenear::cpu

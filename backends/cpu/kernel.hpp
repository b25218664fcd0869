// The contract of a CPU scan kernel.
//
// A kernel takes a list of *pairs* of a panel and a query through a *leg*, which is one or more
// stages. It adds the stages' exact integer products, each times its multiplier, to the pair's
// sums. Then it drops the pair unless, for some eligible row,
//
//   (sum * scale) * query's scale + tail * query's tail + bias * weight + allowance >= threshold
//
// in float32, fused or not and in any order of addition.
#pragma once

#include <cstdint>

#include "base/isa.hpp"
#include "codes/quantise.hpp"
#include "cpu/stages.hpp"
#include "plugin/product.hpp"

namespace truenear::cpu {

struct alignas(64) Sums {
  int32_t rows[kPanelRows];
};

struct Neighbourhoods;

// A panel, as a scan meets it.
struct Visit {
  Panel panel;
  uint32_t eligible;  // a bit for each row
  uint32_t block;     // from here on, not for the kernel
  uint32_t first_row;
  const Neighbourhoods* around;  // null outside layouts
};

struct Pair {
  uint32_t words;  // where its query's start
  uint16_t visit;
  uint16_t sums;    // an index that is its own
  float allowance;  // for the panel's centre and its largest coding errors
};

// The pairs of one visit are next to each other.
struct PairList {
  Pair* pairs;
  size_t count;
  const Visit* visits;
  Sums* sums;
};

struct Leg {
  const Stage* first;  // sums start from 0 at the row's first stage
  const Stage* end;
  bool is_last;
  const uint32_t* words;  // of all the queries
};

// How a kernel adds up products, which decides the words that a query needs.
enum class Lanes {
  k16Bit,        // in two 16-bit lanes for each row, with the rows' offset
  k32Bit,        // with the offset
  k32BitSigned,  // without it
};

// Rows are coded the same way for every kernel, so they keep to the strictest one's limits.
inline constexpr codes::CodeLimits kRowLimits{.lane_norm = 240,
                                              .pair_sum = codes::kNoLimits.pair_sum};
inline constexpr codes::CodeLimits k16BitQueryLimits{.lane_norm = 136, .pair_sum = 128};
// The most that a query's multipliers may add up to.
inline constexpr size_t kMultiplierSum = 5632;

// A lane ends at its true sum modulo 2^16, which Cauchy-Schwarz keeps within 16 bits. vpmaddubsw
// would saturate a larger sum of two products.
static_assert(k16BitQueryLimits.lane_norm * kRowLimits.lane_norm <= INT16_MAX);
static_assert(k16BitQueryLimits.pair_sum * UINT8_MAX <= INT16_MAX);
// Without limits, a query's lane of 32 codes has a norm under 719.
static_assert(2 * 719 * kRowLimits.lane_norm * kMultiplierSum <= INT32_MAX);

// Rough costs by which a scan picks its way, as multiples of scanning one value for one query of a
// large batch. No answer depends on them.
struct Costs {
  double waiting;     // the least that a value costs, as fewer queries than this wait for memory
  double test;        // for each row, at the end of a leg
  double rescoring;   // each value of a row, in float64
  double appending;   // coding one value
  double reflecting;  // one value by one reflection, which is most of building a layout
};

using plugin::Product;

struct Kernel {
  const char* name;
  Lanes lanes;
  Costs costs;
  // Moves the pairs that stay to the front, in order, and returns their number.
  size_t (*advance)(const Leg& leg, const PairList& list);
  // The float32 product behind scores(). It handles every size and allocates nothing.
  void (*multiply)(const Product& product);
};

// The set must be one that core::can_run.
const Kernel& kernel_for(core::Isa isa);

// Fills in the words of a query's stage that stand before its codes, which are there already.
void complete_stage(Lanes lanes, const Stage& stage, uint32_t multiplier, float tail,
                    uint32_t* query);

// Each is defined only where its set core::is_built.
template <core::Isa kIsa>
const Kernel& kernel_of();
void multiply_portable(const Product& product);
void multiply_avx2(const Product& product);
void multiply_avx512(const Product& product);

}  // namespace truenear::cpu

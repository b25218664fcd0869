// The contract of a kernel that counts the bits in which rows and queries differ.
#pragma once

#include <cstdint>
#include <span>

#include "base/isa.hpp"

namespace truenear::bits {

inline constexpr size_t kPanelRows = 64;
// Rows are prefetched, a cache line at a time, this far ahead.
inline constexpr size_t kLineBytes = 64;
inline constexpr size_t kBytesAhead = 2048;
// Limits under Jaccard have this many bits after the point.
inline constexpr unsigned kFractionBits = 16;

// A row passes if it differs from the query in at most `base` bits. Under Jaccard, the row's own
// set bits times `slope` are added to that.
struct Limit {
  int64_t base;
  int64_t slope;
};

struct Passing {
  uint32_t query;
  uint64_t rows;  // a bit for each
};

struct Comparison {
  const std::byte* panel;  // word w of row r is its word number w * kPanelRows + r
  size_t words;            // of 64 bits, in a row
  const uint64_t* queries;
  std::span<const Limit> limits;  // one for each query
  bool is_jaccard;
};

// Up to a panel of rows as they are stored, against one query, under Hamming.
struct RowComparison {
  const std::byte* rows;
  size_t count;
  size_t words;
  const uint64_t* query;
  int64_t limit;
};

struct Kernel {
  const char* name;
  // Lists the queries that any row passes, and returns their number.
  size_t (*compare)(const Comparison& comparison, Passing* passing);
  // A bit for each row that passes.
  uint64_t (*compare_rows)(const RowComparison& comparison);
};

// The set must be one that core::can_run.
const Kernel& kernel_for(core::Isa isa);

}  // namespace truenear::bits

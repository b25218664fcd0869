// What turns the integer product of a query's and a row's codes into a bound on their merit.
// docs/exactness.md proves that the bound holds, fused or not and in any order of addition,
// provided that the product meets the row's scale before the query's.
#pragma once

#include <algorithm>
#include <cfloat>
#include <cstdint>

namespace truenear::codes {

// Keeps the error of a term's conversion relative: a denormal could be rounded to any fraction of
// itself.
inline float to_normal_float(double value) { return std::max(static_cast<float>(value), FLT_MIN); }

struct RowTerms {
  // `coded_norm` is the length of what was coded, and `lost` that of the coding's error.
  static RowTerms of(float scale, double coded_norm, double lost, float bias) {
    return {scale, to_normal_float(lost), to_normal_float(coded_norm + lost), bias};
  }

  float scale;  // the decoded row is scale times the codes
  float error;  // the length of what coding lost
  float norm;   // the row's length plus the error, which also covers the decoded row
  float bias;   // the row's own share of the merit, before the query's weight
};

struct QueryTerms {
  float scale;
  float norm;
  float error;  // with room for the rounding of the bound itself
  float weight;
  double base;  // the query's own share of the merit
};

// base + margin >= merit, in exact arithmetic.
inline float margin(int32_t product, const QueryTerms& query, const RowTerms& row) {
  return static_cast<float>(product) * row.scale * query.scale + query.norm * row.error +
         query.error * row.norm + query.weight * row.bias;
}

// Rounding is monotonic and its target is a float already, so neither of these needs a direction.
inline double bound(const QueryTerms& query, float margin) { return query.base + margin; }
inline float least_margin(const QueryTerms& query, double cutoff) {
  return static_cast<float>(cutoff - query.base);
}

}  // namespace truenear::codes

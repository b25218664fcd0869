// The defined score of docs/exactness.md. It is part of the public interface and never changes.
#pragma once

#include <truenear/truenear.h>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstddef>

#include "base/isa.hpp"
#include "base/metric.hpp"
#include "search/pairing.hpp"

namespace truenear::core {

inline constexpr size_t kRunningSums = 16;

enum class Terms { kProducts, kProductsAndSquares, kSquaredDifferences };

// The defined sums in one instruction set. Every set gives the same bits.
struct SumKernels {
  using Kernel = void (*)(std::span<Pairing> pairings, size_t dim, RowsAhead& ahead);

  Kernel dot;
  Kernel dot_and_square;
  Kernel squared_distance;
};

extern const SumKernels kScalarSums;
#ifdef TRUENEAR_AVX2
extern const SumKernels kAvx2Sums;
#endif
#ifdef TRUENEAR_AVX512_VNNI
extern const SumKernels kAvx512Sums;
#endif

// The scalar form, for single pairs.
double defined_merit(tn_metric metric, const float* query, const float* row, size_t dim);

// A *merit* is the float64 value that back ends bound; a *grade* is the float32 score, negated for
// distances. Higher is better for both.
class Scorer {
 public:
  Scorer(tn_metric metric, size_t dim, Isa isa);

  [[nodiscard]] double square(const float* values) const;
  [[nodiscard]] Query prepare(const float* values) const { return {values, square(values)}; }
  [[nodiscard]] double merit(const Query& query, const float* row) const;
  void write_merits(std::span<Pairing> pairings, RowsAhead& ahead) const;

  [[nodiscard]] float grade_of_merit(double merit) const {
    const double value = metric_ == TN_METRIC_L2 ? -std::sqrt(-merit) : merit;
    return static_cast<float>(value) + 0.0F;  // turns -0 into +0
  }
  // No merit up to the bound has a higher one, as rounding is monotonic.
  [[nodiscard]] float grade_of_bound(double bound) const {
    return grade_of_merit(std::min<double>(bound, is_distance(metric_) ? 0 : FLT_MAX));
  }
  // Turns a grade into its score, and a score into its grade.
  [[nodiscard]] float flip(float value) const {
    return is_distance(metric_) ? 0.0F - value : value;
  }
  // A merit that every row of at least this grade reaches.
  [[nodiscard]] double cutoff_for(float grade) const;

 private:
  tn_metric metric_;
  size_t dim_;
  const SumKernels* sums_;
};

}  // namespace truenear::core

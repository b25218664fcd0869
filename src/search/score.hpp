// The defined score of docs/exactness.md. It is part of the public interface and never changes.
#pragma once

#include <truenear/truenear.h>

#include <cstddef>
#include <vector>

#include "base/isa.hpp"
#include "base/metric.hpp"

namespace truenear::core {

inline constexpr size_t kRunningSums = 16;

struct DotAndSquare {
  double dot;     // query . row
  double square;  // row . row
};

// The defined sums in one instruction set. Every set gives the same bits.
struct SumKernels {
  void (*widen)(const float* values, size_t dim, double* wide);
  double (*dot)(const double* query, const float* row, size_t dim);
  DotAndSquare (*dot_and_square)(const double* query, const float* row, size_t dim);
  double (*squared_distance)(const double* query, const float* row, size_t dim);
};

extern const SumKernels kScalarSums;
#ifdef TRUENEAR_AVX2
extern const SumKernels kAvx2Sums;
#endif

// The scalar form, for single pairs.
double defined_merit(tn_metric metric, const float* query, const float* row, size_t dim);

// A query converted once for the many rows that it meets.
struct WideQuery {
  struct alignas(64) Run {
    double values[kRunningSums];
  };

  [[nodiscard]] const double* values() const {
    return reinterpret_cast<const double*>(runs.data());
  }

  std::vector<Run> runs;  // padded with zeros
  double square = 0;      // under cosine
};

// A *merit* is the float64 value that back ends bound; a *grade* is the float32 score, negated for
// distances. Higher is better for both.
class Scorer {
 public:
  Scorer(tn_metric metric, size_t dim, Isa isa);

  void load(const float* values, WideQuery& query) const;
  [[nodiscard]] double merit(const WideQuery& query, const float* row) const;

  [[nodiscard]] float grade_of_merit(double merit) const;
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

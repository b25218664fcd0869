#include "codes/encoder.hpp"

#include <algorithm>
#include <cmath>

#include "base/metric.hpp"
#include "codes/lanes.hpp"

namespace truenear::codes {
namespace {

// Room for rounding; docs/exactness.md adds up what each one has to cover.
constexpr double kFloatSlack = 0x1p-17;
constexpr double kDoubleSlack = 0x1p-33;
constexpr double kUnderflowSlack = 0x1p-140;

constexpr double kLargestCode = 127;
// Rounding moves each code by up to 1/2: a pair's sum by 1, a lane's norm by sqrt(32) / 2.
constexpr double kPairRounding = 1;
constexpr double kLaneRounding = 2.83;

struct Job {
  const float* vector;
  size_t dim;
  tn_metric metric;
  const Frame& frame;
  CodeLimits limits;
  double* values;  // scratch, as long as the frame's vectors
  uint32_t* codes;

  [[nodiscard]] size_t padded_dim() const { return frame.centre.size(); }
  [[nodiscard]] bool is_distance() const { return core::is_distance(metric); }
};

struct Quantised {
  float scale;
  double square;
  double error;
};

TRUENEAR_INLINE double dot(const double* left, const double* right, size_t padded_dim) {
  Doubles sums[4] = {};
  const auto add = [&](Doubles & sum, size_t start) __attribute__((always_inline)) {
    Doubles one;
    Doubles other;
    load(one, left + start);
    load(other, right + start);
    sum += one * other;
  };
  size_t start = 0;
  for (; start + 4 * kStepDims <= padded_dim; start += 4 * kStepDims) {
#pragma GCC unroll 4
    for (size_t part = 0; part < 4; ++part) add(sums[part], start + part * kStepDims);
  }
  for (; start < padded_dim; start += kStepDims) add(sums[0], start);
  return total((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

// Copies the vector to the scratch, and returns the factor that makes it the one that is compared.
TRUENEAR_INLINE double widen(const Job& job) {
  std::fill_n(job.values + job.padded_dim() - kStepDims, kStepDims, 0.0);
  for (size_t column = 0; column < job.dim; ++column) job.values[column] = job.vector[column];
  if (job.metric != TN_METRIC_COSINE) return 1;
  return 1 / std::sqrt(dot(job.values, job.values, job.padded_dim()));
}

// Replaces the scratch by factor * scratch - amount * origin, and writes its codes.
TRUENEAR_INLINE Quantised quantise(const Job& job, double factor, double amount,
                                   const double* origin) {
  const size_t padded_dim = job.padded_dim();
  double* const values = job.values;
  Doubles squares{};
  Doubles peak{};
  Doubles pair_peak{};
  Doubles lane_peak{};
  for (size_t chunk = 0; chunk < padded_dim; chunk += kChunkSteps * kStepDims) {
    Doubles chunk_squares{};
    const size_t end = std::min(padded_dim, chunk + kChunkSteps * kStepDims);
    for (size_t start = chunk; start < end; start += kStepDims) {
      Doubles value;
      Doubles shift;
      load(value, values + start);
      load(shift, origin + start);
      value = value * factor - shift * amount;
      store(values + start, value);
      chunk_squares += value * value;
      raise_to_magnitude(peak, value);
      add_pairs(value);
      raise_to_magnitude(pair_peak, value);
    }
    squares += chunk_squares;
    add_pairs(chunk_squares);
    raise_to(lane_peak, chunk_squares);
  }
  const double needed = std::max(
      {largest(peak) / kLargestCode, largest(pair_peak) / (job.limits.pair_sum - kPairRounding),
       std::sqrt(largest(lane_peak)) / (job.limits.lane_norm - kLaneRounding)});
  // The extra 2^-20 outweighs the rounding here and in the division below.
  const float scale = to_normal_float(needed * (1 + 0x1p-20));

  using Integers = int32_t __attribute__((vector_size(16)));
  using Bytes = int8_t __attribute__((vector_size(16)));
  constexpr double kRounder = 0x1.8p52;  // adding it drops the fraction
  const double unit = scale;
  const double inverse = 1 / unit;
  uint32_t* const codes = job.codes;
  Doubles lost{};
  for (size_t step = 0; step < padded_dim / kStepDims; ++step) {
    Doubles value;
    load(value, values + step * kStepDims);
    const Doubles code = (value * inverse + kRounder) - kRounder;
    const Doubles error = value - code * unit;
    lost += error * error;
    const auto bytes = reinterpret_cast<Bytes>(__builtin_convertvector(code, Integers));
    const Bytes packed =
        __builtin_shufflevector(bytes, bytes, 0, 4, 8, 12, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);
    std::memcpy(codes + step, &packed, sizeof(uint32_t));
  }
  return {scale, total(squares), std::sqrt(total(lost))};
}

TRUENEAR_INLINE RowTerms row_terms(const Job& job) {
  const Quantised row = quantise(job, widen(job), 1, job.frame.centre.data());
  const double bias = job.is_distance() ? row.square * (1 - kFloatSlack)
                                        : dot(job.values, job.frame.axis.data(), job.padded_dim());
  return {.scale = row.scale,
          .error = to_normal_float(row.error),
          .norm = to_normal_float(std::sqrt(row.square) + row.error),
          .bias = static_cast<float>(bias)};
}

// With row = centre + y, a distance is -|p|^2 - |y|^2 + 2 p.y for p = query - centre, and a product
// is query.centre + weight (axis.y) + p.y for p = query - weight * axis. Only p.y is left to codes.
TRUENEAR_INLINE QueryTerms query_terms(const Job& job) {
  const Frame& frame = job.frame;
  const double factor = widen(job);
  if (job.is_distance()) {
    const Quantised rest = quantise(job, factor, 1, frame.centre.data());
    const double norm = std::sqrt(rest.square);
    return {.scale = 2 * rest.scale,
            .norm = to_normal_float(2 * norm),
            .error = to_normal_float(2 * (rest.error + kFloatSlack * (norm + rest.error))),
            .weight = -1,
            .base = kUnderflowSlack - rest.square * (1 - kDoubleSlack)};
  }
  const double along = factor * dot(job.values, frame.axis.data(), job.padded_dim());
  const auto weight = static_cast<float>(along);
  const Quantised rest = quantise(job, factor, weight, frame.axis.data());
  const double norm = std::sqrt(rest.square);
  const double whole_norm = norm + std::abs(weight);
  return {.scale = rest.scale,
          .norm = to_normal_float(norm),
          .error = to_normal_float(rest.error + kFloatSlack * (whole_norm + rest.error)),
          .weight = weight,
          .base = (along + kDoubleSlack * whole_norm) * frame.centre_norm + kUnderflowSlack};
}

#ifdef TRUENEAR_AVX2
TRUENEAR_AVX2 RowTerms row_terms_avx2(const Job& job) { return row_terms(job); }
TRUENEAR_AVX2 QueryTerms query_terms_avx2(const Job& job) { return query_terms(job); }
#endif

}  // namespace

Encoder::Encoder(size_t dim, tn_metric metric, core::Isa isa)
    : dim_(dim), metric_(metric), isa_(isa), scratch_(step_count(dim) * kStepDims) {}

RowTerms Encoder::encode_row(const float* row, const Frame& frame, CodeLimits limits,
                             uint32_t* codes) {
  const Job job{row, dim_, metric_, frame, limits, scratch_.data(), codes};
#ifdef TRUENEAR_AVX2
  if (core::includes_avx2(isa_)) return row_terms_avx2(job);
#endif
  return row_terms(job);
}

QueryTerms Encoder::encode_query(const float* query, const Frame& frame, CodeLimits limits,
                                 uint32_t* codes) {
  const Job job{query, dim_, metric_, frame, limits, scratch_.data(), codes};
#ifdef TRUENEAR_AVX2
  if (core::includes_avx2(isa_)) return query_terms_avx2(job);
#endif
  return query_terms(job);
}

}  // namespace truenear::codes

// Finds a basis from a sample of a segment's codes. Nothing here bears on correctness.
#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <numeric>
#include <random>

#include "base/pages.hpp"
#include "cpu/short/basis.hpp"

namespace truenear::cpu {
namespace {

constexpr size_t kSampleRows = 2048;
constexpr size_t kProbes = 64;
constexpr int kIterations = 2;
// Testing a pair's margin, in dimensions.
constexpr double kMarginCost = 32;
// A survivor, in pairs of full codes: rescored for a lone query, and refined in a batch.
constexpr std::array<double, 2> kSurvivorCosts{12, 4};
// About what coding adds to a short bound, as a share of the product of the lengths.
constexpr double kCodingLoss = 0.035;

// In pages of its own, since the heap would hold on to these megabytes afterwards.
struct Matrix {
  Matrix(size_t height, size_t length)
      : count(height),
        width(length),
        pages(std::make_unique<core::Pages>(count * width * sizeof(float))) {}

  float* operator[](size_t row) { return pages->as<float>() + row * width; }
  const float* operator[](size_t row) const { return pages->as<float>() + row * width; }
  std::span<float> values() { return {(*this)[0], count * width}; }

  size_t count;
  size_t width;
  std::unique_ptr<core::Pages> pages;
};

// Each row of `left` by each row of `right`.
Matrix products(const Kernel& kernel, const Matrix& left, const Matrix& right) {
  Matrix out(left.count, right.count);
  kernel.multiply(
      {right[0], right.count, right.width, left[0], left.count, left.width, out[0], out.width});
  return out;
}

Matrix transposed(const Matrix& matrix) {
  constexpr size_t kBand = 16;
  Matrix out(matrix.width, matrix.count);
  for (size_t first = 0; first < matrix.count; first += kBand) {
    for (size_t column = 0; column < matrix.width; ++column) {
      for (size_t row = first; row < std::min(first + kBand, matrix.count); ++row) {
        out[column][row] = matrix[row][column];
      }
    }
  }
  return out;
}

float dot(const float* left, const float* right, size_t width) {
  std::array<float, 16> sums{};
  size_t start = 0;
  for (; start + sums.size() <= width; start += sums.size()) {
    for (size_t lane = 0; lane < sums.size(); ++lane) {
      sums[lane] += left[start + lane] * right[start + lane];
    }
  }
  for (; start < width; ++start) sums[0] += left[start] * right[start];
  return std::accumulate(sums.begin(), sums.end(), 0.0F);
}

// Rows at unit length, or zero, with the lengths that they had.
struct Sample {
  // Takes one row from each of `count` stretches; samples with another `phase` (0 to 2) share none.
  Sample(const Panels& panels, size_t row_count, size_t count, size_t phase)
      : rows(count, codes::step_count(panels.dim) * codes::kStepDims), lengths(count) {
    std::minstd_rand random(static_cast<uint32_t>(count));
    const size_t fours = row_count / 4;
    for (size_t index = 0; index < count; ++index) {
      const size_t four = index * fours / count + random() % (fours / count);
      // Which of the four varies, lest the sample fall in step with a pattern in the rows.
      const size_t row = 4 * four + ((four * 0x9E3779B97F4A7C15U >> 62U) + phase) % 4;
      const double length = std::sqrt(unpack_row(panels, row, rows[index]));
      const auto factor = static_cast<float>(1 / std::max(length, 1.0));
      for (float& value : std::span(rows[index], rows.width)) value *= factor;
      lengths[index] = length * panels.of(row).scale[row % codes::kPanelRows];
    }
  }

  Matrix rows;
  std::vector<double> lengths;
};

// The mean squared cosine between rows is one over the number of directions that they spread over.
bool is_spread_over(const Kernel& kernel, const Matrix& rows, size_t directions) {
  const Matrix cosines = products(kernel, rows, rows);
  double squares = 0;
  for (size_t row = 0; row < rows.count; ++row) {
    for (const float cosine : std::span(cosines[row], row)) squares += cosine * cosine;
  }
  const auto count = static_cast<double>(rows.count);
  return squares / (count * (count - 1) / 2) * static_cast<double>(directions) < 1;
}

// Gram-Schmidt, twice over, as once leaves too much in float32. Where the rows span too little, a
// random direction stands in.
void orthonormalise(Matrix& axes, std::minstd_rand& random) {
  const auto normalise = [&](float* axis) {
    const float length = std::sqrt(dot(axis, axis, axes.width));
    const float factor = length > 1e-10F ? 1 / length : 0;
    for (float& value : std::span(axis, axes.width)) value *= factor;
    return length;
  };
  for (size_t index = 0; index < axes.count; ++index) {
    float* axis = axes[index];
    normalise(axis);
    for (int pass = 0; pass < 8; ++pass) {
      for (size_t earlier = 0; earlier < index; ++earlier) {
        const float* other = axes[earlier];
        const float share = dot(axis, other, axes.width);
        for (size_t column = 0; column < axes.width; ++column)
          axis[column] -= share * other[column];
      }
      const float left = normalise(axis);
      if (left > 0.25F) break;
      if (left > 1e-6F) continue;
      for (float& value : std::span(axis, axes.width))
        value = static_cast<float>(random() % 255) - 127;
      normalise(axis);
    }
  }
}

// Subspace iteration. Its axes come roughly by falling variance, so any leading few are a basis
// too.
Matrix principal_axes(const Kernel& kernel, const Matrix& rows, size_t count,
                      std::minstd_rand& random) {
  const Matrix columns = transposed(rows);
  Matrix weights(count, rows.count);
  for (float& weight : weights.values()) weight = (random() & 1024U) != 0 ? 1 : -1;
  for (int iteration = 0;; ++iteration) {
    Matrix axes = products(kernel, weights, columns);
    orthonormalise(axes, random);
    if (iteration == kIterations) return axes;
    weights = products(kernel, axes, rows);
  }
}

// Each probe looks for its nearest row, and pays for the scan and for the rows that survive it.
// Returns the number of axes for which that is the cheapest, or 0 if it saves too little.
size_t cheapest_size(const Kernel& kernel, const Matrix& axes, const Sample& probes,
                     const Sample& targets) {
  const size_t stride = std::max<size_t>(1, axes.count / 32) * codes::kStepDims;
  const size_t shortest = axes.count % stride + stride;
  const auto full_cost = static_cast<double>(axes.width) + kMarginCost;
  const Matrix cosines = products(kernel, probes.rows, targets.rows);
  const Matrix probe_parts = products(kernel, probes.rows, axes);
  const Matrix target_parts = products(kernel, targets.rows, axes);
  const auto tail = [](const float* parts, size_t size) {
    return std::sqrt(std::max(0.0F, 1 - dot(parts, parts, size)));
  };
  size_t best_size = 0;
  double best_cost = 0.75 * full_cost * kProbes * kSurvivorCosts.size();
  Matrix leading(kProbes, kSampleRows);
  std::vector<float> tails(kSampleRows);
  for (size_t size = shortest; size <= axes.count; size += stride) {
    Matrix cut(kSampleRows, size);
    for (size_t row = 0; row < kSampleRows; ++row) {
      std::copy_n(target_parts[row], size, cut[row]);
      tails[row] = tail(cut[row], size);
    }
    kernel.multiply(
        {cut[0], cut.count, size, probe_parts[0], kProbes, axes.count, leading[0], kSampleRows});
    double cost = 0;
    for (size_t probe = 0; probe < kProbes; ++probe) {
      const auto closeness = [&](size_t row, double cosine) {
        return (2 * probes.lengths[probe] * cosine - targets.lengths[row]) * targets.lengths[row];
      };
      double nearest = closeness(0, cosines[probe][0]);
      for (size_t row = 1; row < kSampleRows; ++row) {
        nearest = std::max(nearest, closeness(row, cosines[probe][row]));
      }
      const float own_tail = tail(probe_parts[probe], size);
      double survivors = -1;  // the nearest itself is rescored in any case
      for (size_t row = 0; row < kSampleRows; ++row) {
        const double bound = leading[probe][row] + own_tail * tails[row] + kCodingLoss;
        survivors += closeness(row, bound) >= nearest ? 1 : 0;
      }
      for (const double each : kSurvivorCosts) {
        const double checking = survivors / kSampleRows * each * full_cost;
        cost += std::min(full_cost, static_cast<double>(size) + kMarginCost + checking);
      }
    }
    if (cost < best_cost) {
      best_cost = cost;
      best_size = size;
    }
  }
  return best_size;
}

// Turns the axes within their span until all carry about the same variance, so that one scale suits
// all of a row's codes.
void even_out(Matrix& axes, std::minstd_rand& random) {
  const float half_root = std::sqrt(0.5F);
  std::vector<size_t> order(axes.count);
  std::iota(order.begin(), order.end(), 0);
  for (int round = 0; round < 12; ++round) {
    std::shuffle(order.begin(), order.end(), random);
    for (size_t pair = 0; pair < axes.count; pair += 2) {
      float* one = axes[order[pair]];
      float* other = axes[order[pair + 1]];
      for (size_t column = 0; column < axes.width; ++column) {
        const float sum = one[column] + other[column];
        other[column] = (one[column] - other[column]) * half_root;
        one[column] = sum * half_root;
      }
    }
  }
}

}  // namespace

uint64_t fitting_cost(size_t dim) {
  return uint64_t{2} * (2 * kIterations + 6) * kSampleRows * dim * most_axes(dim);
}

std::optional<Basis> fit_basis(const Kernel& kernel, const Panels& panels, size_t row_count) {
  const size_t most = most_axes(panels.dim);
  const Sample probes(panels, row_count, kProbes, 0);
  if (is_spread_over(kernel, probes.rows, 2 * most)) return std::nullopt;
  std::minstd_rand random(static_cast<uint32_t>(most));
  Matrix axes =
      principal_axes(kernel, Sample(panels, row_count, kSampleRows, 1).rows, most, random);
  axes.count = cheapest_size(kernel, axes, probes, Sample(panels, row_count, kSampleRows, 2));
  if (axes.count == 0) return std::nullopt;
  even_out(axes, random);
  Basis basis(std::vector(axes.values().begin(), axes.values().end()), axes.width);
  if (!(basis.drift() < 0x1p-7)) return std::nullopt;
  return basis;
}

}  // namespace truenear::cpu

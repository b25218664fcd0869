#include "cpu/layout/fit.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "base/vectorised.hpp"
#include "codes/centring.hpp"
#include "cpu/layout/matrix.hpp"
#include "cpu/row_coder.hpp"

namespace truenear::cpu {
namespace {

// In so few dimensions, neighbourhoods prune even rows that spread evenly.
constexpr size_t kLargestUnturnedDim = 12;
constexpr size_t kTrialRows = 256;
constexpr int kIterations = 6;
// Turning stops where this share of the variance is left.
constexpr double kNegligibleShare = 0.1;
// A basis must gather this many times their even share into the leading quarter of the dimensions.
constexpr double kLeastGathering = 1.4;
// Where a gallery repays too few reflections to gather this share, the tails stay too long to rule
// a panel out, and a layout would only add its costs.
constexpr double kLeastTurnedShare = 0.5;
constexpr size_t kScaleSamplePanels = 32;

// One row from each of `count` stretches, centred and at unit length, so that long rows do not
// drown the others. A row at the centre stays zero.
class Sampler {
 public:
  Sampler(const Session& session, const codes::Frame& frame, const Rows& rows, size_t count)
      : centring_{session.dim, session.metric, frame}, rows_(rows), count_(count) {}

  void take(size_t index, double* values) const {
    // The place varies, lest the sample fall in step with a pattern in the rows.
    const size_t scrambled = (index + count_) * 0x9E3779B97F4A7C15U >> 40U;
    const size_t row = index * rows_.count / count_ + scrambled % (rows_.count / count_);
    core::Scratch<float> room;
    centring_.row(rows_.fetch(row, room), values);
    const size_t width = centring_.frame.centre.size();
    const double length = std::sqrt(codes::dot(values, values, width));
    const double factor = length > 0 ? 1 / length : 0;
    for (double& value : std::span(values, width)) value *= factor;
  }

 private:
  codes::Centring centring_;
  const Rows& rows_;
  size_t count_;
};

// Each row of `left` by each row of `right`; with `is_symmetric`, only as far as the
// diagonal, and mirrored.
Matrix products(const Session& session, const Matrix& left, const Matrix& right, bool is_symmetric,
                const Crew& crew) {
  constexpr size_t kTile = 96;
  Matrix out(left.count(), right.count());
  const size_t across = core::divide_up(right.count(), kTile);
  crew.for_each(core::divide_up(left.count(), kTile) * across, [&](size_t tile) {
    const size_t top = tile / across * kTile;
    const size_t side = tile % across * kTile;
    if (is_symmetric && side > top) return;
    const size_t height = std::min(kTile, left.count() - top);
    const size_t width = std::min(kTile, right.count() - side);
    session.kernel.multiply({right[side], width, right.width(), left[top], height, left.width(),
                             out[top] + side, out.width()});
    for (size_t row = top; is_symmetric && side < top && row < top + height; ++row) {
      for (size_t column = side; column < side + width; ++column)
        out[column][row] = out[row][column];
    }
  });
  return out;
}

// Sampled rows as the rows of a matrix, or else as its columns.
Matrix sample(const Session& session, const codes::Frame& frame, const Rows& rows, size_t count,
              bool as_columns, const Crew& crew) {
  constexpr size_t kAtOnce = 16;
  const Sampler sampler(session, frame, rows, count);
  // The padding keeps a column's values out of each other's cache sets.
  Matrix out = as_columns ? Matrix(session.dim, count + kAtOnce) : Matrix(count, session.dim);
  crew.for_each(core::divide_up(count, kAtOnce), [&](size_t task) {
    const size_t first = task * kAtOnce;
    const size_t some = std::min(kAtOnce, count - first);
    Vectors values(some, session.dim);
    core::vectorised(session.isa, [&] {
      for (size_t index = 0; index < some; ++index) sampler.take(first + index, values[index]);
    });
    for (size_t column = 0; column < session.dim; ++column) {
      for (size_t index = 0; index < some; ++index) {
        (as_columns ? out[column][first + index] : out[first + index][column]) =
            static_cast<float>(values[index][column]);
      }
    }
  });
  return out;
}

// The mean squared cosine between rows is one over the number of directions that they spread over.
// Finding that out costs far less than a fit.
bool spreads_evenly(const Session& session, const codes::Frame& frame, const Rows& rows,
                    const Crew& crew) {
  const Matrix some = sample(session, frame, rows, kTrialRows, false, crew);
  const Matrix cosines = products(session, some, some, true, crew);
  double squares = 0;
  for (size_t row = 0; row < kTrialRows; ++row) squares += dot(cosines[row], cosines[row], row);
  return squares / (kTrialRows * (kTrialRows - 1) / 2.0) * static_cast<double>(session.dim) < 1.05;
}

// Gram-Schmidt. The ridge in the covariance keeps every axis from vanishing.
void orthonormalise(const Session& session, Matrix& axes, const Crew& crew) {
  const size_t width = axes.width();
  for (size_t index = 0; index < axes.count(); ++index) {
    crew.poll();
    core::vectorised(session.isa, [&] {
      float* axis = axes[index];
      for (size_t earlier = 0; earlier < index; ++earlier) {
        add_multiple(axis, axes[earlier], -dot(axis, axes[earlier], width), width);
      }
      const float factor = 1 / std::max(std::sqrt(dot(axis, axis, width)), 1e-18F);
      for (float& value : std::span(axis, width)) value *= factor;
    });
  }
}

// Subspace iteration, whose axes come roughly by falling variance.
Rotation principal_axes(const Session& session, const codes::Frame& frame, const Rows& rows,
                        size_t most, const Crew& crew) {
  const size_t dim = session.dim;
  Matrix covariance = [&] {
    const size_t count = std::min(rows.count, std::clamp<size_t>(16 * dim, 4096, 8192));
    const Matrix columns = sample(session, frame, rows, count, true, crew);
    return products(session, columns, columns, true, crew);
  }();
  float variance_left = 0;
  for (size_t column = 0; column < dim; ++column) variance_left += covariance[column][column];
  const double negligible = kNegligibleShare * variance_left;
  for (size_t column = 0; column < dim; ++column)
    covariance[column][column] += 1e-6F * variance_left;

  std::minstd_rand random(static_cast<uint32_t>(dim));
  Matrix axes(most, dim);
  for (float& value : std::span(axes[0], most * dim))
    value = static_cast<float>(random() % 255) - 127;
  for (int iteration = 0; iteration < kIterations; ++iteration) {
    axes = products(session, axes, covariance, false, crew);
    orthonormalise(session, axes, crew);
  }
  const Matrix stretched = products(session, axes, covariance, false, crew);
  Rotation rotation(dim);
  for (size_t index = 0; index < most; ++index) {
    if (index % kHeadDims == 0 && index != 0 && variance_left < negligible) break;
    crew.poll();
    rotation.add_axis({axes[index], dim}, session.isa);
    variance_left -= dot(axes[index], stretched[index], dim);
  }
  return rotation;
}

// Each dimension's mean share of a row's square, in the basis.
std::vector<double> spectrum(const Session& session, const Basis& basis, const Rows& rows,
                             const Crew& crew) {
  constexpr size_t kAtOnce = 4;
  const Sampler sampler(session, basis.frame, rows, kTrialRows);
  Vectors values(kAtOnce, session.dim);
  std::vector<double> shares(session.dim);
  for (size_t first = 0; first < kTrialRows; first += kAtOnce) {
    crew.poll();
    for (size_t index = 0; index < kAtOnce; ++index) sampler.take(first + index, values[index]);
    basis.rotation.apply(values, kAtOnce, session.isa);
    for (size_t index = 0; index < kAtOnce; ++index) {
      for (size_t column = 0; column < session.dim; ++column) {
        shares[column] += values[index][column] * values[index][column] / kTrialRows;
      }
    }
  }
  return shares;
}

double tail_share(const Basis& basis, const std::vector<double>& shares) {
  double sum = 0;
  double stages = 0;
  for (size_t index = 0; index == 0 || basis.stages[index - 1].end_dim() < basis.rotation.size();
       ++index, ++stages) {
    const size_t end = std::min(basis.stages[index].end_dim(), shares.size());
    sum +=
        std::sqrt(std::accumulate(shares.begin() + static_cast<ptrdiff_t>(end), shares.end(), 0.0));
  }
  return sum / stages;
}

}  // namespace

size_t most_reflections(size_t dim, size_t gallery_rows) {
  if (dim <= kLargestUnturnedDim || dim > Rotation::kLargestDim) return 0;
  // One reflection takes as long as scanning some dozens of rows.
  const size_t repaid = gallery_rows / 128 / kHeadDims * kHeadDims;
  return std::min(
      {core::round_up(dim / 2, kHeadDims), dim - 1, repaid, Rotation::kMostReflections});
}

bool suits(const Session& session, const Basis& basis, const Rows& rows, const Crew& crew) {
  const double fitted_for = std::min(basis.gallery_rows, 1e15);
  if (!(fitted_for >= 1) ||
      most_reflections(session.dim, rows.gallery_rows) >
          2 * most_reflections(session.dim, static_cast<size_t>(fitted_for))) {
    return false;
  }
  return tail_share(basis, spectrum(session, basis, rows, crew)) < 1.05 * basis.tail_share + 0.02;
}

std::unique_ptr<Basis> fit_basis(const Session& session, const Rows& rows, const Crew& crew) {
  auto basis = std::make_unique<Basis>(session.dim, true);
  basis->frame = codes::Frame(rows, session.metric);
  basis->gallery_rows = static_cast<double>(rows.gallery_rows);
  if (session.dim <= kLargestUnturnedDim) return basis;
  const size_t most = most_reflections(session.dim, rows.gallery_rows);
  if (most == 0 || spreads_evenly(session, basis->frame, rows, crew)) return nullptr;
  basis->rotation = principal_axes(session, basis->frame, rows, most, crew);

  const std::vector<double> shares = spectrum(session, *basis, rows, crew);
  const auto share_of = [&](size_t first_dims) {
    return std::accumulate(shares.begin(), shares.begin() + static_cast<ptrdiff_t>(first_dims),
                           0.0);
  };
  const size_t leading = std::min(session.dim / 4, most);
  if (share_of(leading) * static_cast<double>(session.dim) <
      kLeastGathering * static_cast<double>(leading)) {
    return nullptr;
  }
  if (most < most_reflections(session.dim, SIZE_MAX) && share_of(most) < kLeastTurnedShare)
    return nullptr;
  basis->tail_share = tail_share(*basis, shares);
  return basis;
}

void fit_scales(const Session& session, Basis& basis, const Rows& rows,
                std::span<const uint16_t> order, const Crew& crew) {
  RowCoder coder(session, basis);
  const auto for_each_residual = [&](const auto& visit) {
    for (size_t index = 0; index < kScaleSamplePanels; ++index) {
      crew.poll();
      const size_t panel = index * (order.size() / kPanelRows) / kScaleSamplePanels;
      coder.load(rows, order.subspan(panel * kPanelRows, kPanelRows));
      for (size_t row = 0; row < kPanelRows; ++row) visit(coder.residual(row));
    }
  };
  // The errors of the two codings add up to the least where both sides spread alike.
  std::array<double, kHeadDims> whole{};
  std::array<double, kHeadDims> local{};
  for_each_residual([&](const double* residual) {
    for (size_t column = 0; column < kHeadDims; ++column) {
      whole[column] += std::abs(residual[column] + coder.centre()[column]);
      local[column] += std::abs(residual[column]);
    }
  });
  for (size_t column = 0; column < kHeadDims; ++column) {
    if (!(whole[column] > local[column])) continue;
    basis.weights[column] =
        std::min(std::sqrt(whole[column] / local[column]), Basis::kLargestWeight);
  }

  std::vector<double> needs(basis.stages.size());
  std::vector<double> units(needs.size());
  for_each_residual([&](const double* residual) {
    double square = 0;
    for (size_t index = 0; index < needs.size(); ++index) {
      const Stage& stage = basis.stages[index];
      const codes::Extent extent =
          codes::measure(residual + stage.first_dim(), stage.steps, kRowLimits);
      units[index] = extent.least_unit;
      square += extent.square;
    }
    for (size_t index = 0; square > 0 && index < needs.size(); ++index) {
      needs[index] += units[index] * units[index] / square;
    }
  });
  const double largest = *std::ranges::max_element(needs);
  for (size_t index = 0; largest > 0 && index < needs.size(); ++index) {
    basis.gains[index] = std::max(std::sqrt(needs[index] / largest), Basis::kSmallestGain);
  }
}

}  // namespace truenear::cpu

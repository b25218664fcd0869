// Splits the rows in two, again and again, at whole panels. Each split is that of two means, found
// on a sample, in the leading dimensions of the basis.
#include "cpu/layout/order.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/vectorised.hpp"
#include "codes/centring.hpp"
#include "cpu/layout/matrix.hpp"

namespace truenear::cpu {
namespace {

constexpr size_t kLeadingDims = 64;
constexpr size_t kSampleRows = 256;
constexpr int kIterations = 3;

using Point = std::array<float, kLeadingDims>;

// The directions that the basis turns onto its leading dimensions.
Matrix leading_axes(const Session& session, const Basis& basis, const Crew& crew) {
  const size_t dim = session.dim;
  Matrix axes(kLeadingDims, dim);
  crew.for_each_run(dim, 4 * dim * kLeadingDims, 4, [&](size_t first, size_t end) {
    Vectors units(end - first, dim);
    for (size_t column = first; column < end; ++column) units[column - first][column] = 1;
    basis.rotation.apply(units, end - first, session.isa, kLeadingDims);
    for (size_t column = first; column < end; ++column) {
      for (size_t axis = 0; axis < std::min(kLeadingDims, dim); ++axis) {
        axes[axis][column] = static_cast<float>(units[column - first][axis]);
      }
    }
  });
  return axes;
}

// The rows along those axes. Under the limit on magnitudes, their squares still fit a float32.
Matrix leading_values(const Session& session, const Basis& basis, const Rows& rows,
                      const Crew& crew) {
  constexpr size_t kAtOnce = 48;
  const size_t dim = session.dim;
  const Matrix axes = leading_axes(session, basis, crew);
  Matrix points(rows.count, kLeadingDims);
  crew.for_each_run(rows.count, dim * kLeadingDims, kAtOnce, [&](size_t first, size_t end) {
    core::Scratch<float> run_room;
    core::Scratch<float> room;
    for (size_t start = first; start < end; start += kAtOnce) {
      const size_t count = std::min(kAtOnce, end - start);
      const auto project = [&](const float* from, size_t some, size_t to) {
        session.kernel.multiply(
            {axes[0], kLeadingDims, dim, from, some, dim, points[to], kLeadingDims});
      };
      const float* run = rows.view.from(start).fetch(count, run_room);
      project(run, count, start);
      for (size_t index = start; index < start + count; ++index) {
        if (rows.is_erased(index)) project(rows.fetch(index, room), 1, index);
      }
      if (session.metric != TN_METRIC_COSINE) continue;
      core::vectorised(session.isa, [&] {
        for (size_t index = start; index < start + count; ++index) {
          const float* row =
              rows.is_erased(index) ? rows.fetch(index, room) : run + (index - start) * dim;
          const float factor = 1 / std::max(std::sqrt(dot(row, row, dim)), 1e-18F);
          for (float& value : std::span(points[index], kLeadingDims)) value *= factor;
        }
      });
    }
  });
  return points;
}

class Splitter {
 public:
  struct Member {
    float side;
    uint16_t row;
  };

  Splitter(const Matrix& points, std::span<Member> members) : points_(points), members_(members) {}

  // Reorders the members, and returns the size of the first part: whole panels, and neither part
  // much under an eighth.
  size_t split() {
    take_sample();
    const float middle = find_direction();
    size_t below = 0;
    for (size_t index = 0; index < members_.size(); ++index) {
      const float* ahead = points_[members_[std::min(index + 8, members_.size() - 1)].row];
      for (size_t line = 0; line < kLeadingDims; line += 16) __builtin_prefetch(ahead + line);
      members_[index].side = dot(points_[members_[index].row], direction_.data(), kLeadingDims);
      below += members_[index].side < middle ? 1 : 0;
    }
    const size_t panels = core::divide_up(members_.size(), kPanelRows);
    const size_t least = std::max<size_t>(1, panels / 8);
    const size_t size =
        std::clamp((below + kPanelRows / 2) / kPanelRows, least, panels - least) * kPanelRows;
    std::ranges::nth_element(members_, members_.begin() + static_cast<ptrdiff_t>(size), {},
                             &Member::side);
    return size;
  }

 private:
  // Less their mean, and scaled to at most 1.
  void take_sample() {
    count_ = std::min(kSampleRows, members_.size());
    for (size_t index = 0; index < count_; ++index) {
      const float* point = points_[members_[index * members_.size() / count_].row];
      std::copy_n(point, kLeadingDims, sample_[index].begin());
      add_multiple(mean_.data(), point, 1 / static_cast<float>(count_), kLeadingDims);
    }
    Point peaks{};
    for (Point& point : sample()) {
      for (size_t column = 0; column < kLeadingDims; ++column) {
        point[column] -= mean_[column];
        peaks[column] = std::max(peaks[column], std::abs(point[column]));
      }
    }
    scale_ = std::max(*std::ranges::max_element(peaks), 1e-30F);
    const float factor = 1 / scale_;
    for (Point& point : sample()) {
      for (float& value : point) value *= factor;
    }
  }

  // Starts from the direction of most variance. Returns the place along it where the parts meet.
  float find_direction() {
    set_direction(sample_[0]);
    for (int iteration = 0; iteration < kIterations; ++iteration) {
      Point sum{};
      for (const Point& point : sample())
        add_multiple(sum.data(), point.data(), along(point), kLeadingDims);
      set_direction(sum);
    }
    float middle = 0;
    for (int iteration = 0; iteration < kIterations; ++iteration) {
      Point sum{};
      float above = 0;
      for (const Point& point : sample()) {
        const float is_above = along(point) > middle ? 1 : 0;
        add_multiple(sum.data(), point.data(), is_above, kLeadingDims);
        above += is_above;
      }
      const float below = static_cast<float>(count_) - above;
      if (above == 0 || below == 0) break;
      // The whole sample adds up to 0, so the two means are sum / above and -sum / below.
      set_direction(sum);
      middle = along(sum) * (1 / above - 1 / below) / 2;
    }
    return middle * scale_ + along(mean_);
  }

  void set_direction(const Point& towards) {
    const float length = std::sqrt(dot(towards.data(), towards.data(), kLeadingDims));
    const float factor = 1 / std::max(length, 1e-18F);
    for (size_t column = 0; column < kLeadingDims; ++column)
      direction_[column] = towards[column] * factor;
  }
  [[nodiscard]] float along(const Point& point) const {
    return dot(point.data(), direction_.data(), kLeadingDims);
  }
  std::span<Point> sample() { return std::span(sample_).first(count_); }

  const Matrix& points_;
  std::span<Member> members_;
  std::array<Point, kSampleRows> sample_;
  size_t count_ = 0;
  Point mean_{};
  float scale_ = 1;
  Point direction_{};
};

}  // namespace

std::vector<uint16_t> order_by_neighbourhood(const Session& session, const Basis& basis,
                                             const Rows& rows, const Crew& crew) {
  using Part = std::span<Splitter::Member>;
  const Matrix points = leading_values(session, basis, rows, crew);
  std::vector<Splitter::Member> members(rows.count);
  for (size_t row = 0; row < rows.count; ++row) members[row].row = static_cast<uint16_t>(row);
  for (std::vector<Part> parts{members}; !parts.empty();) {
    std::erase_if(parts, [](Part part) { return part.size() <= kPanelRows; });
    std::vector<Part> halves(2 * parts.size());
    crew.for_each(parts.size(), [&](size_t index) {
      const size_t size =
          core::vectorised(session.isa, [&] { return Splitter(points, parts[index]).split(); });
      halves[2 * index] = parts[index].first(size);
      halves[2 * index + 1] = parts[index].subspan(size);
    });
    parts = std::move(halves);
  }
  std::vector<uint16_t> order(rows.count);
  std::ranges::transform(members, order.begin(), &Splitter::Member::row);
  return order;
}

}  // namespace truenear::cpu

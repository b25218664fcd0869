#pragma once

#include <array>
#include <span>
#include <vector>

#include "codes/frame.hpp"
#include "cpu/rotation.hpp"
#include "cpu/stages.hpp"

namespace truenear::cpu {

// The coordinates in which rows are coded, and so all that the coding of a query depends on. Rows
// as they are added get a plain one, which only centres them. A layout's is *fitted*, and shared
// with other layouts that it suits. Any basis is correct; a good one prunes more.
struct Basis {
  // What the size of its bytes follows from.
  struct Shape {
    uint32_t is_fitted;
    uint32_t reflections;
  };
  static constexpr double kLargestWeight = 16;
  static constexpr double kSmallestGain = 0x1p-10;

  Basis(size_t dim, bool fitted);
  // From what write() wrote.
  Basis(size_t dim, Shape shape, const std::byte* bytes);

  [[nodiscard]] Shape shape() const {
    return {is_fitted ? 1U : 0U, static_cast<uint32_t>(rotation.size())};
  }
  static size_t byte_count(size_t dim, Shape shape);
  void write(std::byte* bytes) const;

  bool is_fitted;
  Stages stages;
  codes::Frame frame;
  Rotation rotation;
  // A row's head is multiplied by these and a query's divided, so that a dimension in which rows
  // are near their panel's centre does not use up the range of the query's codes.
  std::array<double, kHeadDims> weights;
  std::vector<double> gains;  // a stage's codes count in units of the row's scale times its gain
  double tail_share = 1;      // of the rows that it was fitted to; see layout/fit.hpp
  double gallery_rows = 0;    // at that time
};

}  // namespace truenear::cpu

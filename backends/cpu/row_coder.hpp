#pragma once

#include <array>
#include <span>

#include "cpu/segment.hpp"

namespace truenear::cpu {

// Writes rows' codes and terms into their panels. For one thread at a time; only its constructor
// allocates.
class RowCoder {
 public:
  RowCoder(const Session& session, const Basis& basis);

  // With a plain basis: codes the rows from `first` to `end` of a panel.
  void append(const Segment& segment, size_t panel, const codes::RowSource& rows, size_t first,
              size_t end);

  // With a fitted one: turns the rows that make up a panel, and finds their centre.
  void load(const codes::RowSource& rows, std::span<const uint16_t> members);
  [[nodiscard]] const std::array<float, kHeadDims>& centre() const { return centre_; }
  // A loaded row, less that centre and times the weights.
  [[nodiscard]] const double* residual(size_t row) { return values_[row]; }
  void store(const Segment& segment, size_t panel);

 private:
  void describe_neighbourhood();
  void code(const double* values, float bias, const Panel& panel, size_t row);
  void summarise_errors(const Segment& segment, size_t panel, size_t row_count) const;

  const Session& session_;
  const Basis& basis_;
  core::Scratch<float> room_;  // for a row that is not float32
  Vectors values_;
  std::vector<double> stage_squares_;

  size_t row_count_ = 0;
  std::array<float, kPanelRows> biases_{};
  std::array<float, kHeadDims> centre_{};
  struct Neighbourhood {
    double centre_square;
    double radius;
    double shortest_tail;
    double longest_tail;
    double reach;
    double lift;
  } around_{};
};

}  // namespace truenear::cpu

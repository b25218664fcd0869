// Bounds on merits from float32 arithmetic on the rows themselves. They are thousands of times
// tighter than those of the codes, and cost less than the defined score. docs/exactness.md proves
// them.
#pragma once

#include <array>
#include <span>

#include "base/floats.hpp"
#include "base/scratch.hpp"
#include "search/score.hpp"

namespace truenear::core {

// Rows that few queries ask about.
class RowCheck {
 public:
  RowCheck(tn_metric metric, size_t dim, Isa isa);

  void write_bounds(std::span<Pairing> pairings, RowsAhead& ahead) const;

 private:
  [[nodiscard]] double bound(const Pairing& summed) const;

  tn_metric metric_;
  size_t dim_;
  Isa isa_;
  double rounding_;  // of a float32 sum, as a share of its terms' magnitudes
};

inline constexpr size_t kTileRows = 32;

// Up to 32 rows for several queries, as a small matrix product. One row, the *anchor*, gets
// the defined score, and only the others' differences from it are multiplied. So the closer the
// rows are to each other, the tighter are the bounds.
class TileCheck {
 public:
  using Bounds = std::array<double, kTileRows>;
  static constexpr size_t kQueriesAtOnce = 3;

  TileCheck(tn_metric metric, size_t dim, Isa isa);

  // Bit i of `present` says whether rows[i] is there; at least one is.
  void load(const std::array<const float*, kTileRows>& rows, uint32_t present);
  // It may be an earlier tile's.
  [[nodiscard]] const float* anchor() const { return anchor_; }
  // Counts the anchors so far.
  [[nodiscard]] size_t anchor_number() const { return anchor_number_; }
  // The rows whose values are the anchor's, and so have its merit.
  [[nodiscard]] uint32_t copies() const { return copies_; }

  struct Question {
    Query query;
    double anchor_merit;
    double cutoff;
    uint32_t rows;  // those that are asked about, and afterwards those that may reach the cutoff
    Bounds bounds;  // afterwards, of those rows
  };
  // At most kQueriesAtOnce of them.
  void answer(std::span<Question> questions);

 private:
  struct alignas(sizeof(Floats)) Run {
    float values[kFloatLanes];
  };

  void choose_anchor(const std::array<const float*, kTileRows>& rows, uint32_t present);
  [[nodiscard]] float* vector(size_t index) {
    return reinterpret_cast<float*>(&runs_[index * runs_per_vector_]);
  }

  tn_metric metric_;
  size_t dim_;
  Isa isa_;
  Scorer scorer_;
  size_t runs_per_vector_;
  double rounding_;
  Scratch<Run> runs_;  // the differences, any queries that need padding with zeros, and the anchor
  const float* anchor_ = nullptr;
  size_t anchor_number_ = 0;
  double anchor_length_ = 0;
  uint32_t copies_ = 0;
  Bounds errors_{};  // of a row's product, for each unit of a query's length
  Bounds scales_{};  // one over a row's length under cosine, and otherwise 1
  Bounds lifts_{};   // a row's own share of its bound
};

}  // namespace truenear::core

// Makes short codes and the terms of their bound, which docs/exactness.md proves.
//
// The terms keep their places in codes::margin, with other meanings: a row's `error` and a query's
// `norm` are the lengths outside the basis, and a row's `norm` times a query's `error` covers all
// that coding and rounding lost.
#pragma once

#include <vector>

#include "cpu/short/basis.hpp"

namespace truenear::cpu {

// For one thread at a time.
class ShortEncoder {
 public:
  // `loss_ratio` is about a row's loss over its length. The bound holds for any from 2^-8 to 1,
  // provided that rows and queries get the same.
  ShortEncoder(const Session& session, const Basis& basis, double loss_ratio);

  // Shortens whole panels. Returns the median of those rows' loss ratios.
  double encode_rows(const Panels& full, size_t first_row, size_t row_count, std::byte* panels);

  // Queries take two steps, so that all are projected at once. `centred` and `full` are what
  // codes::Encoder made of the query.
  void stage_query(std::span<const double> centred, const codes::QueryTerms& full);
  void project_queries();
  // Nothing if the query lies too near the frame's origin for the bound.
  std::optional<codes::QueryTerms> encode_query(size_t index, uint32_t* query_codes);

 private:
  struct Staged {
    double factor;  // that turns the unit vector's product with a row into its share of the merit
    codes::QueryTerms full;
  };

  [[nodiscard]] double tail(const float* projected, double square) const;

  const Session& session_;
  const Basis& basis_;
  double loss_ratio_;
  codes::Frame origin_;
  codes::Encoder encoder_;
  std::vector<Staged> staged_;
  std::vector<float> vectors_;
  std::vector<float> projected_;
};

}  // namespace truenear::cpu

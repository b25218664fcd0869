// Rough costs by which a scan picks its way, in byte multiplications of a large batch. They were
// measured with AVX2, and only their ratios matter. No answer depends on them.
#pragma once

#include <algorithm>

#include "codes/panel.hpp"

namespace truenear::cpu {

class Costs {
 public:
  Costs(size_t dim, size_t query_count)
      : dim_(static_cast<double>(dim)), queries_(static_cast<double>(query_count)) {}

  // Scanning a whole panel of this dimension.
  [[nodiscard]] double panel(size_t dim) const {
    return codes::kPanelRows * (static_cast<double>(dim) + kMargin) * std::max(queries_, kWaiting);
  }
  // A row that is copied out of its panel, which fetches half of that, and then scanned.
  [[nodiscard]] double gathered_row() const {
    return (dim_ + kMargin) * (16 * kWaiting + queries_);
  }
  // A row that every query rescores.
  [[nodiscard]] double rescored_row() const {
    return 4 * kWaiting * dim_ + queries_ * (kCandidate + kRescoring * dim_);
  }

  // The share of rows that may survive short codes before the full ones are cheaper. Early in a
  // scan it is higher, as most of those will fall under a later cutoff without being rescored.
  [[nodiscard]] double bearable_survivors(size_t short_dim, size_t rows_seen) const {
    const double saved =
        (dim_ - static_cast<double>(short_dim)) * std::max(queries_, kWaiting) / queries_;
    const double refined = kRefining + 2 * dim_ + kWaiting * codes::kPanelRows * dim_ / queries_;
    const double for_good = saved / std::min(refined, kCandidate + kRescoring * dim_);
    const double for_now = saved / kCandidate / 2;
    return std::min(for_good + 300 / static_cast<double>(rows_seen), std::max(for_good, for_now));
  }

  // Survivors in one panel.
  static constexpr size_t kLeastToRefine = 12;

 private:
  static constexpr double kMargin = 32;  // testing one pair, in dimensions
  // Fewer queries than this wait for memory, and take as long.
  static constexpr double kWaiting = 4;
  static constexpr double kRefining = 800;    // one pair, beside its multiplications
  static constexpr double kCandidate = 2000;  // reporting one pair
  static constexpr double kRescoring = 16;    // for each dimension of one pair

  double dim_;
  double queries_;
};

}  // namespace truenear::cpu

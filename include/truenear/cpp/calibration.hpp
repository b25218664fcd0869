#ifndef TRUENEAR_CPP_CALIBRATION_HPP
#define TRUENEAR_CPP_CALIBRATION_HPP

#include <cstddef>
#include <memory>

#include "call.hpp"
#include "keys.hpp"
#include "shared_span.hpp"

TRUENEAR_NAMESPACE_BEGIN

// Each labelled row was left out in turn. Against the other labels it stood for a stranger, and
// against the rest of its own for someone who is known.
class Calibration {
 public:
  // Takes ownership.
  explicit Calibration(tn_calibration* calibration)
      : found_(calibration, TRUENEAR_CALL(tn_calibration_free)) {}

  [[nodiscard]] float threshold() const { return found_->threshold; }
  // The share of those strangers that the threshold accepts.
  [[nodiscard]] double false_accept_rate() const { return found_->false_accept_rate; }
  // The share of the known that are not named rightly; NaN if there are none.
  [[nodiscard]] double miss_rate() const { return found_->miss_rate; }
  // The number of labelled rows, and the fewest that the wanted rate takes.
  [[nodiscard]] std::size_t size() const { return found_->count; }
  [[nodiscard]] std::size_t rows_needed() const { return found_->rows_needed; }

  // Each has one entry for each labelled row, in the gallery's order.
  [[nodiscard]] Keys ids() const { return {found_, found_->ids}; }
  [[nodiscard]] Keys labels() const { return {found_, found_->labels}; }
  // The best among the label's other rows; NaN if it has none.
  [[nodiscard]] SharedSpan<float> own_scores() const {
    return {found_, found_->own_scores, size()};
  }
  // The best among the rows of other labels, and that row.
  [[nodiscard]] SharedSpan<float> other_scores() const {
    return {found_, found_->other_scores, size()};
  }
  [[nodiscard]] Keys other_ids() const { return {found_, found_->other_ids}; }
  [[nodiscard]] Keys other_labels() const { return {found_, found_->other_labels}; }

  // The rows that look mislabelled, as places in those lists, the most suspect first.
  [[nodiscard]] SharedSpan<std::size_t> suspects() const {
    return {found_, found_->suspects, found_->suspect_count};
  }

 private:
  std::shared_ptr<const tn_calibration> found_;
};

TRUENEAR_NAMESPACE_END

#endif

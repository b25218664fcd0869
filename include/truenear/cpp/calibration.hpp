#ifndef TRUENEAR_CPP_CALIBRATION_HPP
#define TRUENEAR_CPP_CALIBRATION_HPP

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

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
  // The rate that was asked for, or else the strictest that the data supports.
  [[nodiscard]] double target_rate() const { return found_->target_rate; }
  // The share of the strangers that the threshold accepts.
  [[nodiscard]] double false_accept_rate() const { return found_->false_accept_rate; }
  // The share of the known that are not named rightly; NaN if there are none.
  [[nodiscard]] double miss_rate() const { return found_->miss_rate; }
  // The number of labelled rows, and the fewest strangers that support the target rate.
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
  // Pairs of labels that look like one person, and were counted as one.
  [[nodiscard]] std::vector<std::pair<Key, Key>> same_person() const {
    const Keys left(found_, found_->same_person_left);
    const Keys right(found_, found_->same_person_right);
    std::vector<std::pair<Key, Key>> pairs;
    for (std::size_t index = 0; index < left.size(); ++index)
      pairs.emplace_back(left[index], right[index]);
    return pairs;
  }
  // The best score of each held-out stranger, or else other_scores().
  [[nodiscard]] SharedSpan<float> stranger_scores() const {
    return {found_, found_->stranger_scores, found_->stranger_count};
  }

 private:
  std::shared_ptr<const tn_calibration> found_;
};

TRUENEAR_NAMESPACE_END

#endif

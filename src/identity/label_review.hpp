// Finds rows under the wrong label, and labels that are one person, from the trials of a
// calibration.
#pragma once

#include <utility>
#include <vector>

#include "identity/leave_one_out.hpp"

namespace truenear::core {

// Both are judged against the usual grades of the known and of strangers.
class LabelReview {
 public:
  explicit LabelReview(const std::vector<Trial>& trials);

  // Places among the trials, the most suspect first.
  [[nodiscard]] std::vector<size_t> suspects(const std::vector<Trial>& trials) const;
  // For each two persons that look like one, a row of each.
  [[nodiscard]] std::vector<std::pair<Slot, Slot>> doubles(const Persons& persons,
                                                           const std::vector<Trial>& trials) const;

  // From this grade on, two rows look like one person's.
  [[nodiscard]] double like_one_person() const { return like_one_person_; }

 private:
  [[nodiscard]] bool is_suspect(const Trial& trial) const;

  double stranger_ = 0;
  double halfway_ = kUnreachable;
  double like_one_person_ = kUnreachable;
};

// The grade with `rank` better ones before it.
float nth_best(std::vector<float> grades, size_t rank);

}  // namespace truenear::core

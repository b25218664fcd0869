#pragma once

#include <optional>
#include <vector>

#include "search/collector.hpp"
#include "search/filter.hpp"

namespace truenear::core {

// Who each labelled row is. At first every label is a person.
class Persons {
 public:
  Persons(const Corpus& corpus, size_t label_count);

  [[nodiscard]] LabelCode of_label(LabelCode label) const { return numbers_[label]; }
  [[nodiscard]] LabelCode of(Slot slot) const { return numbers_[corpus_.label_number(slot)]; }
  [[nodiscard]] size_t limit() const { return numbers_.size(); }
  [[nodiscard]] size_t count() const { return count_; }
  [[nodiscard]] bool are_labels() const { return are_labels_; }
  // Makes the two rows of each pair one person's.
  void join(std::span<const std::pair<Slot, Slot>> pairs);

 private:
  const Corpus& corpus_;
  std::vector<LabelCode> numbers_;
  size_t count_;
  bool are_labels_ = true;
};

// What a row finds among the other rows.
struct Trial {
  Slot slot;
  std::optional<Hit> own;    // the best of its person
  std::optional<Hit> other;  // the best of any other
};

// For these rows, among the eligible ones, in the order of their slots. All are labelled, and a
// person's rows are there together or not at all.
std::vector<Trial> leave_each_out(const Corpus& corpus, const Persons& persons,
                                  const std::vector<Slot>& slots, const Eligible& eligible,
                                  Progress& progress);

}  // namespace truenear::core

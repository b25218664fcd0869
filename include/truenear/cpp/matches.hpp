#ifndef TRUENEAR_CPP_MATCHES_HPP
#define TRUENEAR_CPP_MATCHES_HPP

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "call.hpp"
#include "error.hpp"
#include "index_iterator.hpp"
#include "key.hpp"
#include "keys.hpp"
#include "reason.hpp"
#include "result.hpp"
#include "shared_span.hpp"

TRUENEAR_NAMESPACE_BEGIN

// The answer for one query. The candidate is the label that was weighed, also where it was refused.
// Where there is no candidate or runner-up, keys have no value and scores are NaN.
struct Match {
  Key label;  // no value if the query is unknown
  Reason reason = Reason::no_references;
  Key candidate_label;
  float score = 0;           // of the candidate's best row
  Key id;                    // of that row
  bool provisional = false;  // whether that row is in the annex
  Key runner_up_label;
  float runner_up_score = 0;
};

// The answer to identify: one Match for each query. Its copies and parts share memory as a
// Result's do.
class Matches {
 public:
  using value_type = Match;
  using const_iterator = detail::IndexIterator<Matches, Match>;

  // Takes ownership.
  explicit Matches(tn_matches* matches) : matches_(matches, TRUENEAR_CALL(tn_matches_free)) {}

  [[nodiscard]] std::size_t size() const { return matches_->count; }
  [[nodiscard]] bool empty() const { return size() == 0; }
  [[nodiscard]] const_iterator begin() const { return {this, 0}; }
  [[nodiscard]] const_iterator end() const { return {this, size()}; }
  // Throws InputError if the query is out of range.
  Match operator[](std::size_t query) const {
    detail::check_index(query, size());
    return {.label = labels()[query],
            .reason = static_cast<Reason>(matches_->reasons[query]),
            .candidate_label = candidate_labels()[query],
            .score = matches_->scores[query],
            .id = ids()[query],
            .provisional = matches_->provisional[query] != 0,
            .runner_up_label = runner_up_labels()[query],
            .runner_up_score = matches_->runner_up_scores[query]};
  }

  // Each has one entry for each query.
  [[nodiscard]] Keys labels() const { return {matches_, matches_->labels}; }
  [[nodiscard]] std::vector<Reason> reasons() const {
    return detail::copy_reasons(matches_->reasons, size());
  }
  [[nodiscard]] Keys candidate_labels() const { return {matches_, matches_->candidate_labels}; }
  [[nodiscard]] SharedSpan<float> scores() const { return {matches_, matches_->scores, size()}; }
  [[nodiscard]] Keys ids() const { return {matches_, matches_->ids}; }
  [[nodiscard]] SharedSpan<std::uint8_t> provisional() const {
    return {matches_, matches_->provisional, size()};
  }
  [[nodiscard]] Keys runner_up_labels() const { return {matches_, matches_->runner_up_labels}; }
  [[nodiscard]] SharedSpan<float> runner_up_scores() const {
    return {matches_, matches_->runner_up_scores, size()};
  }

  [[nodiscard]] Stats stats() const {
    return {matches_->rows_scanned, matches_->rows_rescored, matches_->threads,
            matches_->kernel,       matches_->codes_read,    matches_->round_trips};
  }

 private:
  std::shared_ptr<const tn_matches> matches_;
};

TRUENEAR_NAMESPACE_END

#endif

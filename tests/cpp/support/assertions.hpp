#ifndef TRUENEAR_TESTS_SUPPORT_ASSERTIONS_HPP
#define TRUENEAR_TESTS_SUPPORT_ASSERTIONS_HPP

#include <gtest/gtest.h>

#include <algorithm>
#include <initializer_list>
#include <string>
#include <truenear/truenear.hpp>

#include "support/oracle.hpp"

namespace truenear::test {

// Reports the first difference only: whole answers are too long to read.
inline testing::AssertionResult same_bits(const Answers& found, const Answers& wanted) {
  if (found == wanted) return testing::AssertionSuccess();
  auto failure = testing::AssertionFailure();
  if (found.size() != wanted.size()) {
    return failure << found.size() << " answers, not " << wanted.size();
  }
  const auto [answer, right] = std::ranges::mismatch(found, wanted);
  failure << "query " << answer - found.begin() << ": ";
  const auto [entry, right_entry] = std::ranges::mismatch(*answer, *right);
  if (entry == answer->end() || right_entry == right->end()) {
    return failure << answer->size() << " hits, not " << right->size();
  }
  return failure << "rank " << entry - answer->begin() << " is " << *entry << ", not "
                 << *right_entry;
}

inline testing::AssertionResult same_bits(const Result& found, const Answers& wanted) {
  return same_bits(answers(found), wanted);
}

// The scores must have the problem's shape, and the accuracy of a float32 matrix product.
inline testing::AssertionResult accurate(const ScoreMatrix& scores, const Problem& problem) {
  if (scores.size() != problem.queries.size() || scores.columns() != problem.rows.size()) {
    return testing::AssertionFailure() << problem.description << ": the shape is " << scores.size()
                                       << " x " << scores.columns();
  }
  const std::string fault = first_inaccurate(problem, scores.values().data(), scores.columns());
  return fault.empty() ? testing::AssertionSuccess() : testing::AssertionFailure() << fault;
}

inline testing::AssertionResult holds(const std::string& text,
                                      std::initializer_list<const char*> words) {
  for (const char* word : words) {
    if (text.find(word) == std::string::npos) {
      return testing::AssertionFailure() << '"' << text << "\" lacks \"" << word << '"';
    }
  }
  return testing::AssertionSuccess();
}

// The call must throw this kind of error, with all these words in its message.
template <typename Thrown = InputError, typename Call>
testing::AssertionResult refuses(const Call& call, std::initializer_list<const char*> words = {}) {
  try {
    call();
  } catch (const Thrown& error) {
    return holds(error.what(), words);
  }
  return testing::AssertionFailure() << "the call was accepted";
}

// All that a caller can see of a gallery's rows.
struct Contents {
  explicit Contents(const Gallery& gallery) : Contents(gallery.rows()) {}
  explicit Contents(const Rows& rows)
      : ids(rows.ids()),
        labels(rows.labels()),
        values(rows.vectors().begin(), rows.vectors().end()) {}
  bool operator==(const Contents&) const = default;

  Keys ids;
  Keys labels;
  std::vector<float> values;
};

}  // namespace truenear::test

#endif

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

// The call must throw an InputError whose message holds all these words.
template <typename Call>
testing::AssertionResult refuses(const Call& call, std::initializer_list<const char*> words = {}) {
  try {
    call();
  } catch (const InputError& error) {
    for (const char* word : words) {
      if (std::string(error.what()).find(word) == std::string::npos) {
        return testing::AssertionFailure() << '"' << error.what() << "\" lacks \"" << word << '"';
      }
    }
    return testing::AssertionSuccess();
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

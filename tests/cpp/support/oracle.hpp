#ifndef TRUENEAR_TESTS_SUPPORT_ORACLE_HPP
#define TRUENEAR_TESTS_SUPPORT_ORACLE_HPP

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <ostream>
#include <span>
#include <string>
#include <truenear/cpp/result.hpp>
#include <vector>

#include "support/data.hpp"

// The defined score and order, written from the definition and sharing no code with the library.
namespace truenear::test {

// The float64 value for cosine and dot, and minus the squared distance for l2 and l2sq.
double merit(Metric metric, std::span<const float> query, std::span<const float> row);
float score(Metric metric, std::span<const float> query, std::span<const float> row);
// Strictly.
bool better(Metric metric, float a, float b);

// The first of the scores that is further from float64 than a float32 dot product may be, in
// words; empty if there is none. Query i's start at scores[i * stride].
std::string first_inaccurate(const Problem& problem, const float* scores, std::size_t stride);

struct Entry {
  std::int64_t id;
  float score;
};
// Compares bits, so -0 differs from +0.
bool operator==(const Entry& a, const Entry& b);
std::ostream& operator<<(std::ostream& out, const Entry& entry);

using Answer = std::vector<Entry>;
using Answers = std::vector<Answer>;

// Every row for every query, best first. Without ids, rows go by their numbers.
Answers rank_all(const Problem& problem, const std::vector<std::int64_t>& ids = {});
Answers top(Answers ranking, std::size_t k);
Answers within(Answers ranking, Metric metric, float threshold);
Answers only(Answers ranking, const std::function<bool(std::int64_t id)>& eligible);

// The label of each id, for ids that count from 0.
using Labels = std::vector<std::optional<std::int64_t>>;
// Only the first row of each label, and no row without one.
Answers distinct(Answers ranking, const Labels& labels);

// What the library found, for a gallery with integer ids.
Answers answers(const Result& result);

}  // namespace truenear::test

#endif

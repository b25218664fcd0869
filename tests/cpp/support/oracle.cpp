#include "support/oracle.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <set>
#include <sstream>
#include <utility>

namespace truenear::test {
namespace {

bool is_distance(Metric metric) { return metric == Metric::l2 || metric == Metric::l2sq; }

template <typename Term>
double ordered_sum(std::span<const float> a, std::span<const float> b, Term term) {
  std::array<double, 16> sums{};
  for (std::size_t j = 0; j < a.size(); ++j) sums[j % 16] += term(a[j], b[j]);
  for (std::size_t half = 8; half > 0; half /= 2) {
    for (std::size_t i = 0; i < half; ++i) sums[i] += sums[i + half];
  }
  return sums[0];
}

double dot(std::span<const float> a, std::span<const float> b) {
  return ordered_sum(a, b, [](double x, double y) { return x * y; });
}

// A float32 sum of n products, in any order, is off by at most about n u times the sum of their
// magnitudes, and by half a denormal for each that underflows. 8 u more pays for the metric's own
// steps. A cosine is of ordinary size whatever the vectors' is, so underflow is no excuse for it.
bool is_accurate(Metric metric, std::span<const float> query, std::span<const float> row,
                 double found) {
  const auto terms = static_cast<double>(query.size() + 8);
  const double rounding = 1.01 * terms * 0x1p-24;
  const double underflow = terms * 0x1p-149;
  const double magnitude =
      ordered_sum(query, row, [](double x, double y) { return std::abs(x * y); });
  const double wanted = merit(metric, query, row);
  if (metric == Metric::dot) return std::abs(found - wanted) <= rounding * magnitude + underflow;
  if (metric == Metric::cosine) return std::abs(found) <= 1 && std::abs(found - wanted) <= rounding;

  const double square = metric == Metric::l2 ? found * found : found;
  const double scale = dot(query, query) + dot(row, row) + 2 * magnitude;
  return found >= 0 && std::abs(square + wanted) <= rounding * scale + 2 * underflow;
}

}  // namespace

double merit(Metric metric, std::span<const float> query, std::span<const float> row) {
  if (is_distance(metric)) {
    return -ordered_sum(query, row, [](double x, double y) { return (x - y) * (x - y); });
  }
  if (metric == Metric::dot) return dot(query, row);
  return dot(query, row) / std::sqrt(dot(query, query) * dot(row, row));
}

float score(Metric metric, std::span<const float> query, std::span<const float> row) {
  double value = merit(metric, query, row);
  if (is_distance(metric)) value = -value;
  if (metric == Metric::l2) value = std::sqrt(value);
  const auto rounded = static_cast<float>(value);
  return rounded == 0 ? 0.0F : rounded;
}

bool better(Metric metric, float a, float b) { return is_distance(metric) ? a < b : a > b; }

std::string first_inaccurate(const Problem& problem, const float* scores, std::size_t stride) {
  for (std::size_t i = 0; i < problem.queries.size(); ++i) {
    for (std::size_t j = 0; j < problem.rows.size(); ++j) {
      const float found = scores[i * stride + j];
      if (is_accurate(problem.metric, problem.queries.row(i), problem.rows.row(j), found)) continue;
      std::ostringstream text;
      text.precision(9);
      text << problem.description << ": query " << i << ", row " << j << " has " << found
           << ", not " << score(problem.metric, problem.queries.row(i), problem.rows.row(j));
      return text.str();
    }
  }
  return {};
}

bool operator==(const Entry& a, const Entry& b) {
  return a.id == b.id &&
         std::bit_cast<std::uint32_t>(a.score) == std::bit_cast<std::uint32_t>(b.score);
}

std::ostream& operator<<(std::ostream& out, const Entry& entry) {
  return out << entry.id << ": " << std::hexfloat << entry.score << std::defaultfloat;
}

Answers rank_all(const Problem& problem, const std::vector<std::int64_t>& ids) {
  Answers ranking(problem.queries.size());
  for (std::size_t query = 0; query < ranking.size(); ++query) {
    for (std::size_t row = 0; row < problem.rows.size(); ++row) {
      ranking[query].push_back(
          {ids.empty() ? static_cast<std::int64_t>(row) : ids[row],
           score(problem.metric, problem.queries.row(query), problem.rows.row(row))});
    }
    std::ranges::sort(ranking[query], [&](const Entry& a, const Entry& b) {
      return a.score != b.score ? better(problem.metric, a.score, b.score) : a.id < b.id;
    });
  }
  return ranking;
}

Answers top(Answers ranking, std::size_t k) {
  for (Answer& answer : ranking) answer.resize(std::min(k, answer.size()));
  return ranking;
}

Answers within(Answers ranking, Metric metric, float threshold) {
  for (Answer& answer : ranking) {
    std::erase_if(answer,
                  [&](const Entry& entry) { return better(metric, threshold, entry.score); });
  }
  return ranking;
}

Answers only(Answers ranking, const std::function<bool(std::int64_t id)>& eligible) {
  for (Answer& answer : ranking) {
    std::erase_if(answer, [&](const Entry& entry) { return !eligible(entry.id); });
  }
  return ranking;
}

Answers distinct(Answers ranking, const Labels& labels) {
  for (Answer& answer : ranking) {
    std::set<std::int64_t> seen;
    for (const Entry& entry : std::exchange(answer, {})) {
      const std::optional<std::int64_t> label = labels[static_cast<std::size_t>(entry.id)];
      if (label && seen.insert(*label).second) answer.push_back(entry);
    }
  }
  return ranking;
}

Answers answers(const Result& result) {
  Answers found;
  for (const Hits& hits : result) {
    Answer& answer = found.emplace_back();
    for (const Hit& hit : hits) answer.push_back({hit.id.integer(), hit.score});
  }
  return found;
}

}  // namespace truenear::test

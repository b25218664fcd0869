#include "support/data.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numbers>
#include <numeric>
#include <utility>

#include "support/oracle.hpp"

namespace truenear::test {

std::uint64_t Random::next() {
  std::uint64_t mixed = state_ += 0x9e3779b97f4a7c15U;
  mixed = (mixed ^ (mixed >> 30U)) * 0xbf58476d1ce4e5b9U;
  mixed = (mixed ^ (mixed >> 27U)) * 0x94d049bb133111ebU;
  return mixed ^ (mixed >> 31U);
}

double Random::uniform(double low, double high) {
  return low + (high - low) * static_cast<double>(next() >> 11U) * 0x1p-53;
}

double Random::normal() {
  const double radius = std::sqrt(-2 * std::log(1 - uniform(0, 1)));
  return radius * std::cos(uniform(0, 2 * std::numbers::pi));
}

std::vector<std::size_t> Random::permutation(std::size_t count) {
  std::vector<std::size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  for (std::size_t i = count; i > 1; --i) std::swap(order[i - 1], order[below(i)]);
  return order;
}

Table Table::pick(const std::vector<std::size_t>& rows) const {
  Table picked{dim, {}};
  for (const std::size_t i : rows)
    picked.values.insert(picked.values.end(), row(i).begin(), row(i).end());
  return picked;
}

namespace {

// Where a value goes, and the chance that a recipe may draw on.
struct Cell {
  bool in_query;
  std::size_t row;
  std::size_t column;
  double per_row;     // in [0, 1); rows 2n and 2n + 1 share it
  double per_column;  // Gaussian; rows and queries share it
  Random* random;

  [[nodiscard]] double normal() const { return random->normal(); }
  // Opposite in neighbouring rows, so that their mean is zero and centring changes nothing.
  [[nodiscard]] double row_sign() const { return row % 2 == 0 ? 1 : -1; }
  [[nodiscard]] double column_sign() const { return per_column < 0 ? -1 : 1; }
};

// The first value sets the scale of the codes and the others round to zero, so they are the error.
double error_along_signs(const Cell& cell) {
  return cell.row_sign() * (cell.column == 0 ? 1 : cell.column_sign() * cell.per_row / 300);
}

// Parallel to that error, and itself coded without one: Cauchy-Schwarz holds with equality.
double signs(const Cell& cell) {
  return cell.column == 0 ? 0 : cell.row_sign() * cell.column_sign() * (1 + cell.per_row);
}

double one_ulp_apart(const Cell& cell) {
  const auto value = static_cast<float>(cell.per_column);
  if (cell.random->below(4) != 0) return value;
  return std::nextafter(value, static_cast<float>(cell.random->sign() * 100));
}

// Huge terms that cancel take small ones with them, and the order of the sum decides which.
double order_matters(const Cell& cell) {
  if (cell.in_query) return 1;
  return cell.random->below(8) == 0 ? cell.random->sign() * 1e15 : cell.normal() / 100;
}

using Recipe = double (*)(const Cell&);

const std::map<std::string, Recipe>& recipes() {
  static const std::map<std::string, Recipe> all{
      {"gaussian", [](const Cell& c) { return c.normal(); }},
      {"large_offset", [](const Cell& c) { return 1e4 + c.normal(); }},
      {"two_far_clusters", [](const Cell& c) { return c.row_sign() * 1e5 + c.normal(); }},
      {"drifting_mean", [](const Cell& c) { return static_cast<double>(c.row) * 3 + c.normal(); }},
      {"spread_norms", [](const Cell& c) { return c.normal() * std::pow(10, 12 * c.per_row - 6); }},
      {"one_huge_dimension", [](const Cell& c) { return c.normal() * (c.column == 0 ? 1e6 : 1); }},
      {"sparse", [](const Cell& c) { return c.random->below(20) == 0 ? c.normal() : 0; }},
      {"one_ulp_apart", one_ulp_apart},
      {"order_matters", order_matters},
      {"all_rows_equal", [](const Cell& c) { return c.in_query ? c.normal() : c.per_column; }},
      {"many_ties", [](const Cell& c) { return static_cast<double>(c.random->below(3)) - 1; }},
      {"denormals", [](const Cell& c) { return c.normal() * std::pow(10, 6 * c.per_row - 45); }},
      {"denormal_scores", [](const Cell& c) { return c.normal() * 1e-22; }},
      {"denormal_rows", [](const Cell& c) { return c.normal() * (c.in_query ? 1e14 : 1e-42); }},
      {"denormal_queries", [](const Cell& c) { return c.normal() * (c.in_query ? 1e-42 : 1e14); }},
      {"every_magnitude",
       [](const Cell& c) { return c.random->uniform(-1, 1) * std::pow(10, 60 * c.per_row - 45); }},
      {"largest_values", [](const Cell& c) { return c.random->sign() * double{TN_MAX_MAGNITUDE}; }},
      {"worst_to_best",
       [](const Cell& c) { return c.per_column * (c.in_query ? 9 : 0) + c.normal(); }},
      {"row_error_along_query",
       [](const Cell& c) { return c.in_query ? signs(c) : error_along_signs(c); }},
      {"query_error_along_row",
       [](const Cell& c) { return c.in_query ? error_along_signs(c) : signs(c); }},
      // One magnitude per vector leaves no coding error, and so only the rounding slack.
      {"no_coding_error",
       [](const Cell& c) { return c.column == 0 ? c.row_sign() * (1 + c.per_row) : 0; }},
      // Every product of codes is as large as it can be and has the same sign, so sums in int16
      // overflow: over a whole chunk here, and within one pair in the next.
      {"extreme_codes", [](const Cell& c) { return c.row_sign() * (1 + c.per_row); }},
      {"extreme_pair",
       [](const Cell& c) { return c.column < 2 ? c.row_sign() * (1 + c.per_row) : 0; }},
      {"extreme_signs",
       [](const Cell& c) { return c.row_sign() * c.column_sign() * (1 + c.per_row); }},
  };
  return all;
}

Table fill(Recipe recipe, bool in_query, std::size_t rows, const Table& columns, Random& random) {
  Table table{columns.dim, {}};
  table.values.reserve(rows * columns.dim);
  double per_row = 0;
  for (std::size_t i = 0; i < rows; ++i) {
    if (i % 2 == 0) per_row = random.uniform(0, 1);
    for (std::size_t j = 0; j < columns.dim; ++j) {
      const double value = recipe({in_query, i, j, per_row, columns.values[j], &random});
      table.values.push_back(static_cast<float>(value));
    }
  }
  return table;
}

// Cosine refuses zero vectors.
void replace_zero_rows(Table& table) {
  for (std::size_t i = 0; i < table.size(); ++i) {
    if (std::ranges::all_of(table.row(i), [](float value) { return value == 0; })) {
      table.values[i * table.dim + i % table.dim] = std::numeric_limits<float>::denorm_min();
    }
  }
}

void sort_worst_to_best(Problem& problem) {
  const Answer ranking = rank_all(problem).front();
  std::vector<std::size_t> order;
  for (const Entry& entry : ranking) order.push_back(static_cast<std::size_t>(entry.id));
  std::ranges::reverse(order);
  problem.rows = problem.rows.pick(order);
}

}  // namespace

Table gaussian(std::size_t rows, std::size_t dim, std::uint64_t seed) {
  Random random(seed);
  Table table{dim, std::vector<float>(rows * dim)};
  for (float& value : table.values) value = static_cast<float>(random.normal());
  return table;
}

std::vector<std::string> data_kinds() {
  std::vector<std::string> kinds;
  for (const auto& recipe : recipes()) kinds.push_back(recipe.first);
  return kinds;
}

Problem make_problem(const std::string& kind, Metric metric, Shape shape, std::uint64_t seed) {
  Random random(seed);
  const Recipe recipe = recipes().at(kind);
  const Table columns = gaussian(1, shape.dim, random.next());
  Problem problem{metric, fill(recipe, false, shape.rows, columns, random),
                  fill(recipe, true, shape.queries, columns, random),
                  kind + ", metric " + std::to_string(static_cast<int>(metric)) + ", " +
                      std::to_string(shape.rows) + " rows, " + std::to_string(shape.queries) +
                      " queries, dim " + std::to_string(shape.dim) + ", seed " +
                      std::to_string(seed)};
  if (metric == Metric::cosine) {
    replace_zero_rows(problem.rows);
    replace_zero_rows(problem.queries);
  }
  if (kind == "worst_to_best") sort_worst_to_best(problem);
  return problem;
}

}  // namespace truenear::test

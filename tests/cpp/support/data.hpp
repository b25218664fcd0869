#ifndef TRUENEAR_TESTS_SUPPORT_DATA_HPP
#define TRUENEAR_TESTS_SUPPORT_DATA_HPP

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <truenear/cpp/matrix_view.hpp>
#include <truenear/cpp/metric.hpp>
#include <vector>

namespace truenear::test {

inline constexpr std::array kMetrics{Metric::cosine, Metric::dot, Metric::l2, Metric::l2sq};

// SplitMix64: unlike the standard distributions, it gives a seed the same data everywhere.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t next();
  std::size_t below(std::size_t limit) { return next() % limit; }
  double uniform(double low, double high);
  double normal();
  double sign() { return below(2) == 0 ? -1 : 1; }
  std::vector<std::size_t> permutation(std::size_t count);

 private:
  std::uint64_t state_;
};

struct Table {
  std::size_t dim = 1;
  std::vector<float> values;

  [[nodiscard]] std::size_t size() const { return values.size() / dim; }
  [[nodiscard]] std::span<const float> row(std::size_t i) const { return {&values[i * dim], dim}; }
  [[nodiscard]] MatrixView view() const { return {values, dim}; }
  [[nodiscard]] MatrixView view(std::size_t first, std::size_t count) const {
    return {&values[first * dim], count, dim};
  }
  [[nodiscard]] Table pick(const std::vector<std::size_t>& rows) const;
};

struct Shape {
  std::size_t rows;
  std::size_t queries;
  std::size_t dim;
};

struct Problem {
  Metric metric;
  Table rows;
  Table queries;
  std::string description;  // enough to make it again
};

Table gaussian(std::size_t rows, std::size_t dim, std::uint64_t seed);

// The names of the kinds of data that are made to hurt.
std::vector<std::string> data_kinds();
Problem make_problem(const std::string& kind, Metric metric, Shape shape, std::uint64_t seed);

}  // namespace truenear::test

#endif

#include "support/uneven.hpp"

namespace truenear::test {

Table uneven(std::size_t rows, std::size_t dim, std::uint64_t seed) {
  Table table = gaussian(rows, dim, seed);
  for (std::size_t row = 0; row < rows; ++row) {
    float* values = &table.values[row * dim];
    float spread = 1;
    for (std::size_t column = dim; column-- > 0; spread *= 0.75F) {
      values[column] = values[column] * (spread + 0.02F) + 0.0625F;
      // Correlated columns keep the principal axes off the columns' own.
      if (column + 1 < dim) values[column] += values[column + 1] / 4;
    }
  }
  return table;
}

Problem uneven_problem(Metric metric, Shape shape) {
  return {metric, uneven(shape.rows, shape.dim, 1), uneven(shape.queries, shape.dim, 2),
          "uneven, metric " + std::to_string(static_cast<int>(metric)) + ", " +
              std::to_string(shape.rows) + " x " + std::to_string(shape.dim)};
}

}  // namespace truenear::test

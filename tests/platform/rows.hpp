// Rows that follow from their ids, so that any process can tell whether it has the right ones.
#ifndef TRUENEAR_TESTS_PLATFORM_ROWS_HPP
#define TRUENEAR_TESTS_PLATFORM_ROWS_HPP

#include <cstdint>
#include <numeric>
#include <truenear/truenear.hpp>
#include <vector>

namespace truenear::test {

inline constexpr std::size_t kRowDim = 16;

inline std::vector<std::int64_t> ids_from(int first, int end) {
  std::vector<std::int64_t> ids(static_cast<std::size_t>(end - first));
  std::iota(ids.begin(), ids.end(), first);
  return ids;
}

inline std::vector<float> values_from(int first, int end) {
  std::vector<float> values;
  for (int row = first; row < end; ++row)
    values.insert(values.end(), kRowDim, static_cast<float>(row) + 0.3F);
  return values;
}

inline void add_rows(Gallery& gallery, int first, int end) {
  const std::vector<float> values = values_from(first, end);
  gallery.add(MatrixView(values.data(), values.size() / kRowDim, kRowDim),
              {.ids = ids_from(first, end)});
}

inline bool finds_each(const Gallery& gallery, int first, int end) {
  const std::vector<float> values = values_from(first, end);
  const Result result =
      gallery.search(MatrixView(values.data(), values.size() / kRowDim, kRowDim), 1);
  for (int row = first; row < end; ++row) {
    const auto hit = result[static_cast<std::size_t>(row - first)][0];
    if (hit.id.integer() != row || hit.score != 0) return false;
  }
  return true;
}

}  // namespace truenear::test

#endif

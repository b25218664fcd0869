// When a growing part is coded anew from a fresh centre.
#include "codes/frame.hpp"

#include <gtest/gtest.h>

#include "support/data.hpp"

namespace truenear::test {
namespace {

constexpr std::size_t kDim = 32;
constexpr std::size_t kRows = 40000;
constexpr std::size_t kBatch = 10;

struct Growth {
  codes::Frame frame;
  std::size_t rows_coded_anew = 0;
};

Growth grow(const Table& rows) {
  Growth growth;
  for (std::size_t count = 0; count < kRows; count += kBatch) {
    auto fresh =
        growth.frame.successor({{rows.values.data(), kDim}, count + kBatch}, count, TN_METRIC_L2);
    if (!fresh) continue;
    growth.frame = std::move(*fresh);
    growth.rows_coded_anew += count;
  }
  return growth;
}

TEST(Frame, StaysOnceItsSampleIsFull) {
  EXPECT_LT(grow(gaussian(kRows, kDim, 1)).rows_coded_anew, 2100U);
}

TEST(Frame, FollowsRowsThatDriftAtABoundedCost) {
  Table rows = gaussian(kRows, kDim, 1);
  for (float& value : std::span(rows.values).subspan(1500 * kDim)) value += 3;
  const Growth growth = grow(rows);
  const codes::Frame at_once({{rows.values.data(), kDim}, kRows}, TN_METRIC_L2);
  EXPECT_LT(growth.frame.distance_to(at_once), 0.75 * at_once.spread);
  EXPECT_LT(growth.rows_coded_anew, kRows);
}

}  // namespace
}  // namespace truenear::test

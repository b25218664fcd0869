// Progress and cancellation. Each call is far too long to end before its first report.
#include <gtest/gtest.h>

#include <atomic>
#include <cfenv>
#include <thread>

#include "support/assertions.hpp"

namespace truenear::test {
namespace {

constexpr std::size_t kDim = 256;

class LongCall : public testing::Test {
 protected:
  void SetUp() override { gallery.add(overlapping_rows(20000)); }

  // Each row starts one value after the last, so that many rows need little memory.
  [[nodiscard]] MatrixView overlapping_rows(std::size_t count) const {
    return MatrixView::strided(values.values.data(), count, kDim, 1);
  }

  const Table values = gaussian(1000000 + kDim, 1, 1);
  Gallery gallery{kDim, Metric::l2, {.threads = 2}};
};

TEST_F(LongCall, SearchReportsOnTheCallingThreadAndCanBeCancelled) {
  const std::thread::id caller = std::this_thread::get_id();
  std::vector<double> shares;
  const Progress stop_at_third = [&](double share) {
    EXPECT_EQ(std::this_thread::get_id(), caller);
    shares.push_back(share);
    return shares.size() < 3;
  };
  EXPECT_THROW(
      std::ignore = gallery.search(overlapping_rows(200000), 1, {.progress = stop_at_third}),
      Cancelled);
  ASSERT_EQ(shares.size(), 3U);
  EXPECT_TRUE(std::ranges::is_sorted(shares));
  EXPECT_GE(shares.front(), 0);
  EXPECT_LE(shares.back(), 1);
  EXPECT_TRUE(same_bits(gallery.search(overlapping_rows(1), 1), {{{0, 0}}}));
}

TEST_F(LongCall, ExceptionFromTheCallbackComesOut) {
  struct Interrupt : std::exception {};
  const Progress interrupt = [](double /*share*/) -> bool { throw Interrupt(); };
  EXPECT_THROW(
      std::ignore = gallery.search_range(overlapping_rows(200000), 0, {.progress = interrupt}),
      Interrupt);
  EXPECT_THROW(gallery.add(overlapping_rows(1000000), {.progress = interrupt}), Interrupt);
}

TEST_F(LongCall, CallbackOfAWaitingWriteCanRead) {
  std::atomic<std::size_t> size_seen{0};
  std::thread writer;
  const Progress read = [&](double /*share*/) {
    size_seen = gallery.size();
    return true;
  };
  const Progress hold_until_read = [&](double /*share*/) {
    writer = std::thread([&] { gallery.add(overlapping_rows(1), {.progress = read}); });
    while (size_seen == 0) std::this_thread::yield();
    return false;
  };
  EXPECT_THROW(
      std::ignore = gallery.search(overlapping_rows(200000), 1, {.progress = hold_until_read}),
      Cancelled);
  writer.join();
  EXPECT_EQ(size_seen, 20000U);
  EXPECT_EQ(gallery.size(), 20001U);
}

TEST_F(LongCall, CallbackCannotChangeTheRoundingOfTheCall) {
  int reports = 0;
  const Progress round_upward = [&](double /*share*/) {
    ++reports;
    return std::fesetround(FE_UPWARD) == 0;
  };
  const MatrixView queries = overlapping_rows(4000);
  const Result disturbed = gallery.search(queries, 3, {.progress = round_upward});
  std::fesetround(FE_TONEAREST);
  if (reports == 0) GTEST_SKIP() << "the search ended before its first report";
  EXPECT_TRUE(same_bits(disturbed, answers(gallery.search(queries, 3))));
}

TEST_F(LongCall, CancelledWriteChangesNothing) {
  const Contents before(gallery);
  const Progress stop = [](double /*share*/) { return false; };
  EXPECT_THROW(gallery.add(overlapping_rows(1000000), {.progress = stop}), Cancelled);
  EXPECT_THROW(
      gallery.upsert(overlapping_rows(1000000), Keys::consecutive(7, 1000000), {.progress = stop}),
      Cancelled);
  EXPECT_EQ(Contents(gallery), before);
  EXPECT_EQ(gallery.add(overlapping_rows(1)), Keys{20000});
  EXPECT_TRUE(same_bits(gallery.search_range(overlapping_rows(1), 0), {{{0, 0}, {20000, 0}}}));
}

TEST_F(LongCall, IdentifyAndSurveysCanBeCancelled) {
  gallery.add(overlapping_rows(60000), {.labels = Keys::consecutive(0, 60000)});
  const Progress stop = [](double /*share*/) { return false; };
  const MatrixView frame = overlapping_rows(200000);
  for (const bool one_to_one : {false, true}) {
    EXPECT_THROW(
        std::ignore = gallery.identify(frame, 1, {.one_to_one = one_to_one, .progress = stop}),
        Cancelled);
  }
  EXPECT_THROW(std::ignore = gallery.calibrate(0.1, {stop}), Cancelled);
  EXPECT_THROW(std::ignore = gallery.pairs(1, {stop}), Cancelled);
  EXPECT_THROW(std::ignore = gallery.neighbors(1, {stop}), Cancelled);
  EXPECT_THROW(std::ignore = gallery.cluster(1, 3, {stop}), Cancelled);
}

TEST_F(LongCall, CallbackOfAPromotionSeesNoAnnexAndCancellingLeavesNone) {
  const auto expect_unchanged = [&] {
    EXPECT_TRUE(gallery.annex().empty());
    EXPECT_EQ(gallery.next_id(), 20000U);
    EXPECT_TRUE(same_bits(gallery.search_range(overlapping_rows(1), 0), {{{0, 0}}}));
  };
  const Progress look_and_stop = [&](double /*share*/) {
    expect_unchanged();
    return false;
  };
  EXPECT_THROW(gallery.annex().promote(overlapping_rows(200000), Keys::consecutive(0, 200000),
                                       {.progress = look_and_stop}),
               Cancelled);
  expect_unchanged();
}

}  // namespace
}  // namespace truenear::test

// What the C++ header adds to the C ABI: conversions, lifetimes and exceptions.
#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <limits>
#include <list>
#include <ranges>

#include "support/assertions.hpp"

namespace truenear::test {
namespace {

static_assert(std::ranges::contiguous_range<SharedSpan<float>>);
static_assert(std::ranges::forward_range<Keys> && std::ranges::forward_range<Result>);
static_assert(std::is_nothrow_move_constructible_v<Gallery> &&
              !std::is_copy_constructible_v<Gallery>);
static_assert(!std::is_convertible_v<std::string, Keys>, "a string is not a list of characters");

TEST(Keys, ComeFromAnyRange) {
  EXPECT_EQ(Keys(std::list<short>{1, 2}), (Keys{1, 2}));
  EXPECT_EQ(Keys(std::vector<std::string_view>{"a", "b"}), (Keys{"a", "b"}));
  const Keys gaps = std::vector<std::optional<std::string>>{std::nullopt, "a", std::nullopt, "b"};
  EXPECT_FALSE(gaps[2].has_value());
  EXPECT_EQ(gaps[3].string(), "b");
  EXPECT_EQ(gaps.slice(1, 3), (Keys{"a", std::nullopt}));
  EXPECT_NE(Keys{1}, Keys{"1"});
}

TEST(Keys, RefuseWhatTheLibraryCouldNotHold) {
  EXPECT_TRUE(refuses([] { return Keys{std::string("a\0b", 3)}; }, {"NUL"}));
  EXPECT_TRUE(refuses([] { return Keys{1, "a"}; }));
  EXPECT_TRUE(refuses([] { return Key(std::numeric_limits<std::uint64_t>::max()); }, {"int64"}));
  EXPECT_TRUE(refuses([] { return Keys{"a"}.integers(); }));
  EXPECT_TRUE(refuses([] { return Keys{1, std::nullopt}.integers(); }));
  EXPECT_TRUE(refuses([] { return Key(1).string(); }));
}

TEST(MatrixView, RefersToNamedMemoryAndKeepsTemporaries) {
  std::vector<float> named{1, 2, 3, 4};
  EXPECT_EQ(MatrixView(named, 2).native()->data, named.data());
  EXPECT_EQ(MatrixView(named).native()->data, named.data());
  const MatrixView kept(std::vector<float>{1, 2, 3, 4}, 2);
  const MatrixView query(std::vector<float>{1, 10});
  EXPECT_TRUE(same_bits(search(kept, query, 5, Metric::dot), {{{1, 43}, {0, 21}}}));
}

TEST(MatrixView, RefusesRaggedRows) {
  EXPECT_TRUE(refuses([] { return MatrixView(std::vector<float>(7), 3); }, {"7", "3"}));
  EXPECT_TRUE(refuses([] { return MatrixView(std::vector<float>(7), 0); }));
  EXPECT_TRUE(refuses([] { return MatrixView{{1, 2}, {3}}; }));
}

TEST(Result, PartsOutliveTheResultAndTheGallery) {
  const Hits hits = [] {
    Gallery gallery(1, Metric::dot);
    gallery.add({{1}, {2}}, {.ids = Keys{"one", "two"}, .labels = Keys{5, std::nullopt}});
    return gallery.search({{1}, {-1}})[1];
  }();
  EXPECT_EQ(hits.ids(), (Keys{"one", "two"}));
  EXPECT_EQ(hits.labels(), (Keys{5, std::nullopt}));
  EXPECT_EQ(hits[1].score, -2);
  EXPECT_TRUE(refuses([&] { return hits[2]; }));
}

TEST(Result, IsAlsoFlat) {
  Gallery gallery(1, Metric::l2);
  gallery.add({{0}, {1}, {10}});
  const Result result = gallery.search_range({{0}, {5}, {10}}, 1);
  EXPECT_TRUE(std::ranges::equal(result.offsets(), std::array{0U, 2U, 2U, 3U}));
  EXPECT_TRUE(std::ranges::equal(result.ids().integers(), std::array{0, 1, 2}));
  EXPECT_TRUE(std::ranges::equal(result.scores(), std::array{0.0F, 1.0F, 0.0F}));
  EXPECT_TRUE(refuses([&] { return result[3]; }));
}

TEST(Gallery, DescribesItself) {
  Gallery gallery(3, Metric::l2sq, {.backend = "cpu", .threads = 5, .model = "faces"});
  gallery.add({{1, 2, 3}});
  EXPECT_EQ(gallery.dim(), 3U);
  EXPECT_EQ(gallery.metric(), Metric::l2sq);
  EXPECT_EQ(gallery.threads(), 5U);
  EXPECT_EQ(gallery.model(), "faces");
  EXPECT_EQ(Gallery(1).model(), std::nullopt);
  EXPECT_TRUE(gallery.contains(0));
  EXPECT_FALSE(gallery.contains("0"));
  EXPECT_FALSE(gallery.contains(std::nullopt));
}

TEST(Metric, NamesGoBothWays) {
  EXPECT_EQ(metric_name(Metric::l2sq), "l2sq");
  for (const Metric metric : kMetrics)
    EXPECT_EQ(metric_from_name(std::string(metric_name(metric))), metric);
  EXPECT_TRUE(refuses([] { return metric_from_name("manhattan"); }, {"manhattan"}));
}

TEST(Error, EachStatusHasItsException) {
  EXPECT_THROW(detail::check(TN_ERROR_INPUT), InputError);
  EXPECT_THROW(detail::check(TN_ERROR_BACKEND), BackendError);
  EXPECT_THROW(detail::check(TN_ERROR_FILE), FileError);
  EXPECT_THROW(detail::check(TN_ERROR_MEMORY), MemoryError);
  EXPECT_THROW(detail::check(TN_ERROR_CANCELLED), Cancelled);
  EXPECT_THROW(detail::check(TN_ERROR_INTERNAL), Error);
}

TEST(Tracks, PoolIntoMeansOfUnitVectorsForCosineOnly) {
  const MatrixView vectors{{4, 0}, {0, 3}, {0, 2}};
  const std::array<std::size_t, 3> tracks{1, 0, 1};
  EXPECT_EQ(pool_tracks(vectors, tracks), (std::vector<float>{0, 1, 0.5, 0.5}));
  EXPECT_EQ(pool_tracks(vectors, tracks, Metric::l2), (std::vector<float>{0, 3, 2, 1}));
  EXPECT_TRUE(pool_tracks({nullptr, 0, 2}, {}).empty());
}

// Equal rows make 10 million pairs, so that the first batch floods and is made smaller.
TEST(PairPages, StayBoundedAndNoticeChanges) {
  constexpr std::int64_t kRows = 4500;
  Gallery gallery(1, Metric::l2, {.backend = "cpu", .threads = 2});
  gallery.add({std::vector<float>(kRows), 1});
  PairPages pages = gallery.iter_pairs(0);
  std::int64_t row = 0;
  for (int page = 0; page < 2; ++page) {
    const Pairs pairs = pages.next().value();
    ASSERT_LT(pairs.size(), 1200000U);
    std::vector<std::int64_t> left;
    std::vector<std::int64_t> right;
    for (; left.size() < pairs.size(); ++row) {
      for (std::int64_t later = row + 1; later < kRows; ++later) right.push_back(later);
      left.resize(right.size(), row);
    }
    EXPECT_TRUE(std::ranges::equal(pairs.left_ids().integers(), left));
    EXPECT_TRUE(std::ranges::equal(pairs.right_ids().integers(), right));
    // Neither moves a row.
    gallery.relabel({0}, {"ada"});
    gallery.annex().promote({{0}}, {"ada"});
  }
  EXPECT_NEAR(pages.share_done(), 1 - std::pow(1 - static_cast<double>(row) / kRows, 2), 1e-9);
  gallery.remove({0});
  EXPECT_THROW(pages.next(), InputError);
}

}  // namespace
}  // namespace truenear::test

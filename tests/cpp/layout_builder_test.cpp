// When layouts are built, and what may happen to a gallery meanwhile.
#include <gtest/gtest.h>

#include "support/assertions.hpp"
#include "support/builder_thread.hpp"
#include "support/child_process.hpp"
#include "support/environment.hpp"
#include "support/temporary_folder.hpp"
#include "support/uneven.hpp"

namespace truenear::test {
namespace {

constexpr std::size_t kRows = 8192;
constexpr std::size_t kDim = 160;

const Problem& problem() {
  static const Problem made = uneven_problem(Metric::l2, {kRows, 40, kDim});
  return made;
}

MatrixView queries() { return problem().queries.view(); }

Gallery make_gallery(std::size_t threads) {
  Gallery gallery(kDim, Metric::l2, {.backend = "cpu", .threads = threads});
  gallery.add(problem().rows.view());
  return gallery;
}

Result checked_search(const Gallery& gallery) {
  static const Answers wanted = top(rank_all(problem()), 3);
  Result result = gallery.search(queries(), 3);
  EXPECT_TRUE(same_bits(result, wanted));
  return result;
}

bool is_laid_out(const Gallery& gallery) {
  return checked_search(gallery).stats().codes_read < 0.5;
}

bool comes_to_be_laid_out(const Gallery& gallery) {
  return eventually([&] { return is_laid_out(gallery); });
}

TEST(LayoutBuilder, OneSearchBuildsNothing) {
  const Gallery gallery = make_gallery(1);
  const std::set<std::string> before = thread_folders();
  // Enough work to start the builder, if it came in several searches.
  EXPECT_GT(gallery.search(problem().rows.view(0, 1200), 1).stats().codes_read, 0.5);
  EXPECT_TRUE(std::ranges::includes(before, thread_folders()));
  EXPECT_FALSE(is_laid_out(gallery));
}

TEST(LayoutBuilder, VeryLongCallBuildsFirst) {
  const Gallery gallery = make_gallery(2);
  constexpr std::size_t kMany = 12000;
  const Result result =
      gallery.search(MatrixView::strided(problem().rows.values.data(), kMany, kDim, 0), 1);
  EXPECT_LT(result.stats().codes_read, 0.5);
  EXPECT_EQ(result.ids(), Keys(std::vector<std::int64_t>(kMany, 0)));
  EXPECT_TRUE(is_laid_out(gallery));
}

TEST(LayoutBuilder, GetsItsTurnsAmongSearchesThatNeverPause) {
  const Gallery gallery = make_gallery(1);
  const std::jthread other([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) checked_search(gallery);
  });
  EXPECT_TRUE(comes_to_be_laid_out(gallery));
}

TEST(LayoutBuilder, TakesOneOfTheGallerysThreads) {
  const Gallery gallery = make_gallery(2);
  std::vector<std::size_t> threads;
  EXPECT_TRUE(eventually([&] {
    const Result result = checked_search(gallery);
    threads.push_back(result.stats().threads);
    return result.stats().codes_read < 0.5 && threads.back() == 2;
  }));
  EXPECT_EQ(threads.front(), 2U);
  EXPECT_EQ(std::ranges::min(threads), 1U);
}

TEST(LayoutBuilder, LeavesATransactionAllThreads) {
  Gallery gallery = make_gallery(2);
  ASSERT_EQ(checked_search(gallery).stats().threads, 2U);
  Transaction scope = gallery.transaction();
  const std::string builder = start_builder(gallery, queries());
  EXPECT_TRUE(eventually([&] { return checked_search(gallery).stats().threads == 2; }));
  EXPECT_FALSE(is_laid_out(gallery));
  scope.commit();
  ASSERT_TRUE(comes_to_end(builder));
  EXPECT_TRUE(is_laid_out(gallery));
}

TEST(LayoutBuilder, ForkedChildBuildsItsOwn) {
  if (kSanitized) GTEST_SKIP() << "sanitizer runtimes do not survive a fork among threads";
  Gallery gallery = make_gallery(1);
  start_builder(gallery, queries());
  EXPECT_TRUE(passes_in_child([&] {
    EXPECT_TRUE(comes_to_be_laid_out(gallery));
    gallery.close();
  }));
  EXPECT_TRUE(comes_to_be_laid_out(gallery));
}

TEST(LayoutBuilder, EndsWithItsGallery) {
  for (const bool closes : {false, true}) {
    // In a transaction it waits for the lock, and otherwise it is in the middle of building.
    for (const bool waits : {false, true}) {
      std::optional<Gallery> gallery = make_gallery(1);
      if (waits) {
        ASSERT_EQ(tn_gallery_begin(gallery->native(), nullptr), TN_OK);
      }
      const std::string builder = start_builder(*gallery, queries());
      closes ? gallery->close() : gallery.reset();
      EXPECT_TRUE(comes_to_end(builder));
    }
  }
}

TEST(LayoutBuilder, OutlastsRollbacksAndRewrittenSegments) {
  Gallery gallery = make_gallery(1);
  const Table passing = gaussian(kRows * 2 / 3, kDim, 3);
  const Keys ids = gallery.add(passing.view());
  start_builder(gallery, queries());
  gallery.remove(ids);
  ASSERT_EQ(gallery.removed(), 0U);

  Transaction abandoned = gallery.transaction();
  gallery.add(queries());
  gallery.remove(Keys::consecutive(0, 100));
  abandoned.rollback();
  EXPECT_TRUE(comes_to_be_laid_out(gallery));
}

TEST(LayoutBuilder, StopsForCompactAndLetsGoOfTheFile) {
  const TemporaryFolder folder;
  const GalleryOptions options{.backend = "cpu", .threads = 1};
  Gallery writer = create(folder / "gallery.tn", kDim, Metric::l2, options);
  writer.add(problem().rows.view());
  Gallery reader = open(folder / "gallery.tn", OpenMode::read, options);
  start_builder(writer, queries());
  writer.close();
  writer = open(folder / "gallery.tn", OpenMode::write, options);
  Gallery fresh = create(folder / "fresh.tn", kDim, Metric::l2, options);
  fresh.add(problem().rows.view());
  start_builder(fresh, queries());
  fresh.compact();
  EXPECT_TRUE(is_laid_out(fresh));

  writer.compact();
  start_builder(reader, queries());
  reader.refresh();
  EXPECT_TRUE(is_laid_out(reader));
}

TEST(LayoutBuilder, OptimizeCanBeCancelled) {
  // So many rows that the callback is due long before the end.
  Gallery gallery(kDim, Metric::l2, {.backend = "cpu", .threads = 1});
  for (int copy = 0; copy < 16; ++copy) gallery.add(problem().rows.view());
  const MatrixView query = problem().queries.view(0, 1);
  const Result before = gallery.search(query, 20);
  const Progress cancel = [&](double /*share*/) {
    EXPECT_TRUE(refuses([&] { gallery.optimize(); }, {"progress callback"}));
    EXPECT_TRUE(same_bits(gallery.search(query, 20), answers(before)));
    return false;
  };
  EXPECT_THROW(gallery.optimize({.progress = cancel}), Cancelled);
  const Result after = gallery.search(query, 20);
  EXPECT_TRUE(same_bits(after, answers(before)));
  gallery.optimize();
  const Result finished = gallery.search(query, 20);
  EXPECT_TRUE(same_bits(finished, answers(before)));
  EXPECT_LT(finished.stats().codes_read, after.stats().codes_read);
}

}  // namespace
}  // namespace truenear::test

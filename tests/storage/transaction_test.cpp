// Transactions, what a change costs, and running out of memory.
#include <gtest/gtest.h>

#include <atomic>
#include <thread>

#include "history.hpp"
#include "simulated_disk.hpp"
#include "support/assertions.hpp"
#include "support/failing_new.hpp"
#include "support/temporary_folder.hpp"

namespace truenear::test {
namespace {

std::vector<float> all_scores(const Gallery& gallery) {
  const SharedSpan<float> scores = gallery.scores(gaussian(2, kDim, 5).view()).values();
  return {scores.begin(), scores.end()};
}

// The parameter tells whether the gallery lives in a file.
class Transactions : public testing::TestWithParam<bool> {
 protected:
  SimulatedDisk disk;
  Gallery gallery =
      GetParam() ? create(kPath, kDim, Metric::l2, kOnCpu) : Gallery(kDim, Metric::l2, kOnCpu);
  const Table rows = gaussian(120, kDim, 1);
};

TEST_P(Transactions, RollbackRestoresEverything) {
  gallery.add(rows.view(0, 4), {.labels = Keys{"a", "b", std::nullopt, "a"}});
  const State before(gallery);
  const std::vector<float> scores = all_scores(gallery);
  {
    const Transaction transaction = gallery.transaction();
    gallery.upsert(rows.view(4, 2), {0, 500});
    gallery.add(rows.view(6, 100));
    gallery.relabel({2, 3}, {"c", std::nullopt});
    gallery.remove({1, 2, 501});
    EXPECT_EQ(all_scores(gallery).size(), 2 * 102U);
  }
  EXPECT_TRUE(State(gallery) == before);
  EXPECT_EQ(all_scores(gallery), scores);
  EXPECT_TRUE(gallery.contains(1));
  EXPECT_FALSE(gallery.contains(500));

  // The new row lies where one of the transaction did, and must inherit nothing from it.
  EXPECT_EQ(gallery.add(rows.row(110)), Keys{4});
  const Problem left{Metric::l2, rows.pick({0, 1, 2, 3, 110}), gaussian(2, kDim, 5), "rolled back"};
  EXPECT_TRUE(accurate(gallery.scores(left.queries.view()), left));
  EXPECT_TRUE(same_bits(gallery.search(left.queries.view(), 2), top(rank_all(left), 2)));
}

TEST_P(Transactions, RollbackForgetsTheKindsOfKeys) {
  const auto give_up = [&] {
    gallery.add(rows.row(0), {.ids = Keys{"a"}, .labels = Keys{"x"}});
    throw std::logic_error("given up");
  };
  EXPECT_THROW(gallery.transaction(give_up), std::logic_error);
  gallery.transaction([&] { gallery.add(rows.row(1), {.labels = Keys{7}}); });
  EXPECT_EQ(gallery.ids(), Keys{0});
  EXPECT_EQ(gallery.rows().labels(), Keys{7});
}

TEST_P(Transactions, FailedChangeLeavesItOpen) {
  Transaction transaction = gallery.transaction();
  gallery.add(rows.row(0));
  EXPECT_TRUE(refuses([&] { gallery.remove({0, 9}); }));
  EXPECT_TRUE(refuses([&] { gallery.transaction([] {}); }, {"nest"}));
  EXPECT_TRUE(refuses([&] { gallery.compact(); }, {"transaction"}));
  transaction.commit();
  EXPECT_TRUE(refuses([&] { transaction.rollback(); }, {"ended"}));
  EXPECT_EQ(gallery.ids(), Keys{0});
}

TEST_P(Transactions, EndsOnlyOnItsOwnThread) {
  Transaction transaction = gallery.transaction();
  gallery.add(rows.row(0));
  std::thread([&] {
    EXPECT_TRUE(refuses([&] { transaction.commit(); }, {"thread"}));
    EXPECT_EQ(tn_gallery_commit(gallery.native()), TN_ERROR_INPUT);
    EXPECT_EQ(tn_gallery_rollback(gallery.native()), TN_ERROR_INPUT);
  }).join();
  EXPECT_EQ(gallery.size(), 1U);
  transaction.rollback();
  EXPECT_EQ(gallery.size(), 0U);
}

TEST_P(Transactions, OtherThreadsWaitAndSeeTheWhole) {
  Transaction transaction = gallery.transaction();
  gallery.add(rows.row(0));
  // A call that waits still reports progress, which shows that it has begun.
  std::atomic<bool> has_begun = false;
  std::thread reader([&] {
    const auto note_waiting = [&](double /*share_done*/) { return has_begun = true; };
    EXPECT_EQ(gallery.search(rows.row(0), 5, {.progress = note_waiting}).ids(), (Keys{0, 1}));
    has_begun = true;
  });
  while (!has_begun) std::this_thread::yield();
  gallery.add(rows.row(1));
  transaction.commit();
  reader.join();
}

TEST_P(Transactions, ClosingRollsBack) {
  const Transaction transaction = gallery.transaction();
  gallery.add(rows.row(0));
  gallery.close();
  EXPECT_TRUE(refuses([&] { return gallery.size(); }, {"closed"}));
  if (GetParam()) {
    EXPECT_TRUE(open(kPath, OpenMode::write).empty());
  }
}

INSTANTIATE_TEST_SUITE_P(InAFile, Transactions, testing::Bool());

TEST(Cost, TransactionHasTheSyncsOfOneChange) {
  SimulatedDisk disk;
  const Table rows = gaussian(50, kDim, 1);
  Gallery gallery = create(kPath, kDim, Metric::dot, kOnCpu);
  disk.syncs = 0;
  gallery.add(rows.row(0));
  const std::size_t of_one_change = std::exchange(disk.syncs, 0);
  EXPECT_EQ(of_one_change, 2U);
  gallery.transaction([&] {
    for (std::size_t row = 1; row < rows.size(); ++row) gallery.add(rows.row(row));
    gallery.remove({3});
  });
  EXPECT_EQ(disk.syncs, of_one_change);
}

TEST(Cost, OneRowAddIsIndependentOfTheSize) {
  constexpr std::size_t kNarrow = 8;
  const auto bytes_of_each_add = [](std::size_t size) {
    SimulatedDisk disk;
    Gallery gallery = create(kPath, kNarrow, Metric::dot, kOnCpu);
    gallery.add(gaussian(size, kNarrow, 1).view());
    std::vector<std::size_t> counts;
    // Enough to fill a segment and start the next.
    for (std::uint64_t row = 0; row < 600; ++row) {
      disk.bytes_written = 0;
      gallery.add(gaussian(1, kNarrow, row).view());
      counts.push_back(disk.bytes_written);
    }
    return std::ranges::minmax(counts);
  };
  const auto small = bytes_of_each_add(10);
  const auto large = bytes_of_each_add(6000);
  EXPECT_EQ(large.min, small.min);
  EXPECT_EQ(large.max, small.max);
  EXPECT_LT(large.max, kNarrow * sizeof(float) + 300);
}

TEST(FrontEnd, DescribesAFileAndChecksItsModel) {
  const TemporaryFolder folder;
  const std::filesystem::path path = folder / "faces.tn";
  Gallery writer = create(path, 1, Metric::dot, {.model = "one", .next_id = 40});
  EXPECT_EQ(writer.add({{1}, {2}}, {.model = "one"}), (Keys{40, 41}));
  EXPECT_TRUE(refuses([&] { writer.add({{1}}, {.model = "two"}); }, {"'one'", "'two'"}));
  EXPECT_TRUE(refuses([&] { writer.upsert({{1}}, {40}, {.model = "two"}); }, {"'two'"}));
  EXPECT_TRUE(refuses([&] { return open(path, OpenMode::read, {.model = "two"}); }, {"'two'"}));
  EXPECT_TRUE(
      refuses<LockedError>([&] { return open(path, OpenMode::write); }, {"another writer"}));
  EXPECT_TRUE(refuses([&] { writer.save(std::string("a\0b", 3)); }, {"NUL"}));
  writer.remove({41});

  Gallery reader = open(path);
  EXPECT_EQ(reader.path(), std::filesystem::canonical(path));
  EXPECT_EQ(reader.removed(), 1U);
  EXPECT_EQ(reader.next_id(), 42U);
  EXPECT_TRUE(writer.writable() && !reader.writable());
  EXPECT_TRUE(refuses<FileError>([&] { reader.remove({40}); }, {"reading only"}));
  EXPECT_EQ(Gallery(1).path(), std::nullopt);
}

TEST(FrontEnd, GivesTheSystemsCause) {
  const TemporaryFolder folder;
  try {
    static_cast<void>(open(folder / "missing.tn"));
    ADD_FAILURE() << "it opened";
  } catch (const FileError& error) {
    EXPECT_EQ(error.code(), std::errc::no_such_file_or_directory);
  }
}

TEST(FrontEnd, KeepsTheFirstModelAndAThreshold) {
  const TemporaryFolder folder;
  const std::filesystem::path path = folder / "faces.tn";
  const std::vector<float> rows{1, 0, 0, 1, 1, 1};
  const MatrixView all(rows, 2);
  {
    Gallery writer = create(path, 2);
    writer.add(all, {.labels = Keys{"ada", "bob", "bob"}, .model = "one"});
    EXPECT_TRUE(refuses([&] { return writer.identify(all); }, {"keeps none"}));
    writer.set_threshold(0.9F);
    EXPECT_TRUE(refuses([&] { writer.remove_matching({.labels = Keys{"bob", "cy"}}); }, {"'cy'"}));
    EXPECT_EQ(writer.remove_matching({.labels = Keys{"bob", "cy"}, .missing_ok = true}), 2U);
  }
  const Gallery reader = open(path);
  EXPECT_EQ(reader.model(), "one");
  EXPECT_EQ(reader.threshold(), 0.9F);
  EXPECT_EQ(reader.identify(all).labels(), (Keys{"ada", std::nullopt, std::nullopt}));
  const std::vector<std::size_t> tracks{0, 0, 1};
  EXPECT_NEAR(reader.identify(all, {.tracks = tracks})[0].score, 0.5, 1e-6);
  EXPECT_TRUE(refuses([&] { return reader.search(all, 1, {.model = "two"}); }, {"'two'"}));
  EXPECT_TRUE(refuses([&] { return reader.identify(all, {.model = "two"}); }, {"'two'"}));
  EXPECT_TRUE(refuses([&] { return reader.scores(all, {.model = "two"}); }, {"'two'"}));
  EXPECT_TRUE(refuses([&] { return reader.calibrate(0.9, {.strangers = all, .model = "two"}); },
                      {"'two'"}));

  RangePages pages = reader.iter_search_range(all, 0.5F);
  EXPECT_EQ(pages.next().value().ids(), (Keys{0, 0}));
  EXPECT_EQ(pages.next_query(), 3U);
  EXPECT_FALSE(pages.next().has_value());
}

// On real files, since the simulated disk allocates too.
class FileOutOfMemory : public testing::Test {
 protected:
  // Fails the call's first allocation, then its second, and so on, each time on new files. The
  // call gets a writer, and a reader that is one commit behind.
  template <typename Call>
  void fail_every_allocation(const Call& call) {
    std::optional<State> after;
    for (std::int64_t allowed = -1;; ++allowed) {
      SCOPED_TRACE("allocation " + std::to_string(allowed));
      std::filesystem::remove(path);
      std::filesystem::remove(other_path);
      Gallery writer = create(path, kDim, Metric::cosine, kOnCpu);
      writer.add(rows.view(0, 3), {.ids = ids.slice(0, 3), .labels = ids.slice(0, 3)});
      Gallery reader = open(path, OpenMode::read, kOnCpu);
      const State behind(reader);
      writer.upsert(rows.view(3, 16), ids.slice(2, 18), {.labels = ids.slice(0, 16)});
      const State before(writer);

      if (after) fail_allocations_after(allowed);
      const tn_status status = call(writer.native(), reader.native());
      const bool ran_out = allow_allocations();
      if (!after) after = State(writer);
      if (status != TN_OK) {
        ASSERT_TRUE(ran_out) << tn_last_error();
        ASSERT_EQ(status, TN_ERROR_MEMORY) << tn_last_error();
        ASSERT_TRUE(State(writer) == before);
        ASSERT_TRUE(State(reader) == behind);
        ASSERT_TRUE(State(open(path, OpenMode::read, kOnCpu)) == before);
        ASSERT_FALSE(std::filesystem::exists(other_path));
        ASSERT_EQ(call(writer.native(), reader.native()), TN_OK) << tn_last_error();
      }
      reader.refresh();
      ASSERT_TRUE(State(writer) == after && State(reader) == after);
      ASSERT_EQ(verify(path).rows, writer.size());
      if (allowed >= 0 && !ran_out) {
        ASSERT_GT(allowed, 0) << "no allocation was made to fail";
        return;
      }
    }
  }

  static Keys long_names(std::size_t count) {
    std::vector<std::string> names(count, "long enough to need the heap ");
    for (std::size_t i = 0; i < count; ++i) names[i] += std::to_string(i);
    return names;
  }

  const TemporaryFolder folder;
  const std::string path = folder / "gallery.tn";
  const std::string other_path = folder / "other.tn";
  const Table rows = gaussian(19, kDim, 1);
  const MatrixView batch = rows.view(0, 16);
  const Keys ids = long_names(34);
  const Keys known = ids.slice(0, 16);
  const Keys unknown = ids.slice(18, 34);
};

TEST_F(FileOutOfMemory, Changes) {
  fail_every_allocation([&](tn_gallery* writer, tn_gallery* /*reader*/) {
    return tn_gallery_add(writer, batch.native(), unknown.native(), known.native(), nullptr,
                          nullptr);
  });
  fail_every_allocation([&](tn_gallery* writer, tn_gallery* /*reader*/) {
    return tn_gallery_upsert(writer, batch.native(), known.native(), nullptr, nullptr);
  });
  fail_every_allocation([&](tn_gallery* writer, tn_gallery* /*reader*/) {
    tn_status status = tn_gallery_begin(writer, nullptr);
    if (status != TN_OK) return status;
    status = tn_gallery_relabel(writer, known.native(), unknown.native(), nullptr);
    if (status == TN_OK) status = tn_gallery_remove(writer, known.native(), nullptr);
    if (status == TN_OK) return tn_gallery_commit(writer);
    return tn_gallery_rollback(writer) == TN_OK ? status : tn_status{TN_ERROR_INTERNAL};
  });
}

TEST_F(FileOutOfMemory, CompactAndSave) {
  fail_every_allocation([](tn_gallery* writer, tn_gallery* /*reader*/) {
    return tn_gallery_compact(writer, nullptr);
  });
  fail_every_allocation([&](tn_gallery* writer, tn_gallery* /*reader*/) {
    return tn_gallery_save(writer, other_path.c_str(), nullptr);
  });
}

TEST_F(FileOutOfMemory, CreateOpenAndRefresh) {
  fail_every_allocation([&](tn_gallery* /*writer*/, tn_gallery* /*reader*/) {
    tn_gallery* made = nullptr;
    tn_status status = tn_gallery_open(path.c_str(), TN_OPEN_READ, nullptr, &made);
    tn_gallery_free(std::exchange(made, nullptr));
    if (status == TN_OK) {
      status = tn_gallery_create(other_path.c_str(), 2, TN_METRIC_DOT, nullptr, &made);
    }
    tn_gallery_free(made);
    return status;
  });
  fail_every_allocation([](tn_gallery* /*writer*/, tn_gallery* reader) {
    return tn_gallery_refresh(reader, nullptr);
  });
}

}  // namespace
}  // namespace truenear::test

// When "auto" moves a gallery, and where to. No test depends on how long a call really takes.
#include <set>
#include <thread>

#include "registry/auto_fixture.hpp"
#include "support/child_process.hpp"
#include "support/temporary_folder.hpp"

namespace truenear::test {
namespace {

class Auto : public AutoFixture {
 protected:
  static constexpr std::size_t kWide = 8192;
  static constexpr std::size_t kRows = core::kLeastValuesForDevice / kWide;

  Auto() { grow_to(gallery, kRows); }

  // The rows overlap in memory, so that only the gallery is large.
  [[nodiscard]] MatrixView rows(std::size_t first, std::size_t count) const {
    return MatrixView::strided(&pool.values[first], count, kWide, 1);
  }
  void grow_to(Gallery& target, std::size_t size) const {
    target.add(rows(target.size(), size - target.size()));
  }
  [[nodiscard]] Answers best(const Gallery& target) const { return answers(target.search(query)); }
  [[nodiscard]] Gallery on_cpu(std::size_t size = kRows) const {
    Gallery named(kWide, Metric::l2, {.backend = "cpu"});
    grow_to(named, size);
    return named;
  }
  std::string move(const Gallery& target) const { return AutoFixture::move(target, query); }

  const Table pool = gaussian(2 * kRows + kWide, 1, 1);
  const MatrixView query = rows(7, 1);
  Gallery gallery{kWide, Metric::l2, {.threads = 1}};
};

TEST_F(Auto, OpensNoPluginUntilSearchesHaveCostAsMuchAsAMove) {
  const puppet& strings = install_fast("quick");
  const TemporaryFolder files;
  grow_to(gallery, 2 * kRows);
  gallery.save(files / "saved.tn");
  const Gallery opened = truenear::open(files / "saved.tn");
  FakeStopwatch::calls_take(0.3);
  for (int call = 0; call < 4; ++call) static_cast<void>(best(opened));
  EXPECT_EQ(opened.backend(), "cpu");
  EXPECT_EQ(strings.probes, 0U);
  EXPECT_TRUE(same_bits(best(opened), best(gallery)));
  EXPECT_EQ(opened.backend(), "quick");
}

TEST_F(Auto, NeverMovesASmallGalleryOrOneThatNamedTheCpu) {
  const puppet& strings = install_fast("quick");
  Gallery small(kWide, Metric::l2);
  grow_to(small, kRows - 1);
  EXPECT_EQ(move(small), "cpu");
  EXPECT_EQ(move(on_cpu()), "cpu");
  EXPECT_EQ(strings.probes, 0U);
}

TEST_F(Auto, MovesToTheFastestSoundDevice) {
  install_fast("broken", 9e12).fault = PUPPET_DROPS_ROWS;
  const puppet& slower = install_fast("good");
  puppet& strings = install_fast("quick");
  strings.device_count = 2;
  strings.devices[1].values_per_second = 2e12;

  EXPECT_EQ(move(gallery), "quick:1");
  EXPECT_EQ(slower.scans, 0U);
  // A device that gives wrong answers is worth a warning; the move is not.
  ASSERT_EQ(warnings.size(), 1U);
  EXPECT_TRUE(holds(warnings[0], {"broken", "self-check"}));
  strings.scans = 0;
  grow_to(gallery, kRows + 100);
  EXPECT_TRUE(same_bits(best(gallery), best(on_cpu(kRows + 100))));
  EXPECT_GT(strings.scans, 0U);
}

TEST_F(Auto, PassesOverWhatIsSlowOrOptsOutAndSaysNothing) {
  puppet& shy = install_fast("shy");
  shy.table.flags = TN_BACKEND_ONLY_WHEN_NAMED;
  install("unrated").devices[0].values_per_second = 0;
  install_fast("slow", 1e3);
  install_fast("distant").devices[0].overhead_seconds = 10;
  install_fast("driverless").fault = PUPPET_NO_VENDOR_LIBRARY;
  install_fast("alien").table.abi = 77;

  FakeStopwatch::calls_take(5);
  for (int call = 0; call < 2; ++call) static_cast<void>(best(gallery));
  EXPECT_EQ(gallery.backend(), "cpu");
  EXPECT_TRUE(is_open("slow") && warnings.empty());
  EXPECT_EQ(shy.probes, 0U);
}

TEST_F(Auto, LeavesASlowerDeviceFreesItAndWaitsLongerForTheNextTrial) {
  const TwinUse& twin = install_twin();
  std::string places;
  for (int call = 0; call < 16; ++call) {
    const std::size_t scans = twin.scans;
    FakeStopwatch::reads([&] { return twin.scans != scans ? 2 : 0.6; });
    static_cast<void>(best(gallery));
    places += gallery.backend().front();
    EXPECT_EQ(twin.sessions, places.back() == 't' ? 1 : 0);
  }
  EXPECT_EQ(places, "ccttcccccccttccc");
  EXPECT_TRUE(warnings.empty());
}

TEST_F(Auto, StaysIfTheMoveFailsAndTriesAgainLater) {
  puppet& strings = install_fast("full");
  ASSERT_TRUE(listed("full").available);
  strings.fault = PUPPET_FAILS_APPEND;
  EXPECT_EQ(move(gallery), "cpu");
  strings.fault = PUPPET_SOUND;
  EXPECT_TRUE(same_bits(best(gallery), best(on_cpu())));
  EXPECT_EQ(gallery.backend(), "cpu");
  EXPECT_EQ(move(gallery), "full");
}

TEST_F(Auto, LongCallStartsAgainOnTheDeviceAndComesBackIfThatIsSlower) {
  const TwinUse& twin = install_twin();
  const MatrixView batch = rows(3, 256);
  const Answers wanted = answers(on_cpu().search(batch));
  for (const double device_step : {0.0, 1000.0}) {
    Gallery fresh(kWide, Metric::l2, {.threads = 1});
    grow_to(fresh, kRows);
    const std::size_t scans = twin.scans;
    double seconds = 0;
    FakeStopwatch::reads([&] { return seconds += twin.scans == scans ? 10 : device_step; });
    EXPECT_TRUE(same_bits(fresh.search(batch), wanted));
    EXPECT_GT(twin.scans, scans);
    EXPECT_EQ(fresh.backend(), device_step == 0 ? "twin" : "cpu");
  }
}

TEST_F(Auto, EveryCallFinishesOnTheCpuIfTheDeviceFailsAndOneWarningIsLogged) {
  TwinUse& twin = install_twin();
  Gallery named = on_cpu();
  const Keys ids = Keys::consecutive(0, kRows);
  for (Gallery* target : {&gallery, &named}) target->relabel(ids, ids);
  const auto print = [](const auto& value) { return testing::PrintToString(value); };
  const auto all = [](const auto& range) { return std::vector(range.begin(), range.end()); };
  using Call = std::function<std::string(Gallery&)>;
  const std::vector<Call> calls{
      [&](Gallery& target) { return print(all(target.search(query).scores())); },
      [&](Gallery& target) { return print(all(target.search_range(query, 127).scores())); },
      [&](Gallery& target) { return print(target.scores(query)[0][9]); },
      [&](Gallery& target) { return print(target.identify(query, 1)[0].id); },
      [&](Gallery& target) {
        return print(
            target.annex().promote(rows(8, 1), Keys{8}, {.policy = PromotionPolicy{1}}).size());
      },
      [&](Gallery& target) { return grow_to(target, kRows + 1), print(target.size()); },
      [&](Gallery& target) { return print(target.neighbors(1).scores()[9]); },
      [&](Gallery& target) { return print(target.pairs(124).size()); },
  };
  for (const Call& call : calls) {
    SCOPED_TRACE(&call - calls.data());
    twin.is_lost = false;
    ASSERT_EQ(move(gallery), "twin");
    twin.is_lost = true;
    EXPECT_EQ(call(gallery), call(named));
    EXPECT_EQ(gallery.backend(), "cpu");
    EXPECT_EQ(twin.sessions, 0);
  }
  ASSERT_EQ(warnings.size(), 1U) << print(warnings);
  EXPECT_TRUE(holds(warnings[0], {"'twin' failed", "the device was lost"}));
}

TEST_F(Auto, CallersMistakeSaysNothingAboutTheDevice) {
  install_fast("quick");
  ASSERT_EQ(move(gallery), "quick");
  const std::vector<float> huge(kWide, 2 * TN_MAX_MAGNITUDE);
  EXPECT_TRUE(refuses([&] { gallery.add(huge); }));
  EXPECT_TRUE(refuses([&] { return gallery.search(huge); }));
  EXPECT_EQ(gallery.backend(), "quick");
}

TEST_F(Auto, ReaderRefreshesOnTheCpuIfTheDeviceCannotTakeTheNewRows) {
  TwinUse& twin = install_twin();
  const TemporaryFolder files;
  gallery.save(files / "shared.tn");
  Gallery writer = truenear::open(files / "shared.tn", OpenMode::write);
  Gallery reader = truenear::open(files / "shared.tn");
  ASSERT_EQ(move(reader), "twin");
  grow_to(writer, kRows + 3);
  twin.is_lost = true;
  reader.refresh();
  EXPECT_EQ(reader.size(), kRows + 3);
  EXPECT_EQ(reader.backend(), "cpu");
}

TEST_F(Auto, AnnexFollowsTheGalleryThereAndBack) {
  puppet& strings = install_fast("small");
  const auto promote = [&](std::size_t start) {
    return gallery.annex().promote(rows(start, 1), {"ada"}).ids()[0];
  };
  const auto named_by = [&](std::size_t start) {
    return gallery.identify(rows(start, 1), 0)[0].id;
  };
  const Key first = promote(7);
  ASSERT_EQ(move(gallery), "small");
  strings.scans = 0;
  EXPECT_EQ(named_by(7), first);
  EXPECT_GT(strings.scans, 0U);

  strings.fault = PUPPET_FAILS_APPEND;
  const Key second = promote(8);
  EXPECT_EQ(gallery.backend(), "cpu");
  EXPECT_EQ(named_by(7), first);
  EXPECT_EQ(named_by(8), second);
}

TEST_F(Auto, MovesInsideATransactionThatIsThenRolledBack) {
  install_twin();
  const Answers wanted = best(gallery);
  {
    const Transaction transaction = gallery.transaction();
    gallery.add(rows(7, 100));
    EXPECT_EQ(move(gallery), "twin");
  }
  EXPECT_TRUE(same_bits(best(gallery), wanted));
}

TEST_F(Auto, PagesOfPairsGoOnAcrossAMove) {
  install_twin();
  std::set<std::string> places;
  std::size_t count = 0;
  FakeStopwatch::calls_take(2);
  PairPages pages = gallery.iter_pairs(1000);
  while (const std::optional<Pairs> page = pages.next()) {
    count += page->size();
    places.insert(gallery.backend());
    FakeStopwatch::calls_take(0);
  }
  EXPECT_EQ(count, kRows * (kRows - 1) / 2);
  EXPECT_EQ(places, (std::set<std::string>{"cpu", "twin"}));
}

// The stopwatch is read where a progress callback would run, and at a moment that is certain.
TEST_F(Auto, CallFromACallbackLeavesTheMoveToTheNextCall) {
  install_twin();
  const Answers wanted = best(gallery);
  const std::thread::id outer = std::this_thread::get_id();
  bool has_nested = false;
  FakeStopwatch::reads([&] {
    if (std::this_thread::get_id() != outer) return 1e6;
    if (std::exchange(has_nested, true)) return 0.0;
    std::jthread([&] { static_cast<void>(best(gallery)); }).join();
    EXPECT_TRUE(same_bits(best(gallery), wanted));
    return 0.0;
  });
  EXPECT_TRUE(same_bits(best(gallery), wanted));
  EXPECT_EQ(gallery.backend(), "cpu");
  EXPECT_TRUE(same_bits(best(gallery), wanted));
  EXPECT_EQ(gallery.backend(), "twin");
}

TEST_F(Auto, CallFromACallbackGetsTheDevicesErrorAndTheOuterCallFinishes) {
  TwinUse& twin = install_twin();
  const Answers wanted = answers(gallery.search(rows(3, 100)));
  ASSERT_EQ(move(gallery), "twin");
  FakeStopwatch::reads([&] {
    if (!twin.is_lost.exchange(true)) {
      EXPECT_TRUE(refuses<BackendError>([&] { return best(gallery); }, {"was lost"}));
    }
    return 0;
  });
  EXPECT_TRUE(same_bits(gallery.search(rows(3, 100)), wanted));
  EXPECT_EQ(gallery.backend(), "cpu");
}

TEST_F(Auto, MoveDoesNotWaitForALongCallOnAnotherThread) {
  install_twin();
  const std::thread::id outer = std::this_thread::get_id();
  bool has_waited = false;
  FakeStopwatch::reads([&] {
    if (std::this_thread::get_id() != outer) return 2.0;
    if (std::exchange(has_waited, true)) return 0.0;
    std::jthread([&] {
      for (int call = 0; call < 2; ++call) static_cast<void>(best(gallery));
    }).join();
    return 0.0;
  });
  static_cast<void>(best(gallery));
  EXPECT_EQ(gallery.backend(), "cpu");
}

TEST_F(Auto, ManyThreadsSearchThroughMovesAndFailures) {
  TwinUse& twin = install_twin();
  const Answers wanted = best(gallery);
  FakeStopwatch::reads([&] { return twin.sessions == 0 ? 1e30 : 0; });
  std::atomic<int> searches{0};
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int call = 0; call < 30; ++call) {
        EXPECT_TRUE(same_bits(best(gallery), wanted));
        twin.is_lost = ++searches % 20 >= 15;
      }
    });
  }
  threads.clear();
  EXPECT_GT(twin.scans, 0U);
}

// Device contexts do not survive a fork.
TEST_F(Auto, MovesBackToCpuForGoodInAForkedChild) {
  if (kSanitized) GTEST_SKIP() << "sanitizer runtimes do not survive a fork among threads";
  puppet& strings = install_fast("quick");
  ASSERT_EQ(move(gallery), "quick");
  gallery.annex().promote(query, {"ada"});
  const Answers wanted = best(gallery);

  EXPECT_TRUE(passes_in_child([&] {
    strings.scans = 0;
    EXPECT_TRUE(same_bits(best(gallery), wanted));
    EXPECT_EQ(move(gallery), "cpu");
    EXPECT_EQ(strings.scans, 0U);
  }));
  EXPECT_EQ(gallery.backend(), "quick");
}

// A fork in the middle of a change leaves the child's copy unusable, but a search is no change.
TEST_F(Auto, ChildThatIsForkedDuringAMoveCanSearch) {
  if (kSanitized) GTEST_SKIP() << "sanitizer runtimes do not survive a fork among threads";
  install_fast("quick");
  const Answers wanted = best(gallery);
  const LogLevel level = log_level();
  set_log_level(LogLevel::info);
  int forks = 0;
  set_log_callback([&](LogLevel, std::string_view text) {
    if (text.find("rows moves") == std::string_view::npos) return;
    ++forks;
    std::jthread([&] {
      EXPECT_TRUE(passes_in_child([&] { EXPECT_TRUE(same_bits(best(gallery), wanted)); }));
    }).join();
  });
  EXPECT_EQ(move(gallery), "quick");
  set_log_level(level);
  EXPECT_EQ(forks, 1);
}

}  // namespace
}  // namespace truenear::test

// What "auto" chooses as a gallery grows, and what is logged.
#include <cstdio>

#include "registry/fixture.hpp"
#include "support/builder_thread.hpp"
#include "support/child_process.hpp"
#include "support/uneven.hpp"

namespace truenear::test {
namespace {

class Auto : public Plugins {
 protected:
  static constexpr std::size_t kWide = 2048;
  // The size at which a gallery first looks for a faster device.
  static constexpr std::size_t kRows = (std::size_t{1} << 23U) / kWide;
  // Faster than any real device on this machine, as long as tests only divide it by small numbers.
  static constexpr double kFast = 1e18;

  puppet& install_fast(const std::string& name, double rate = kFast) const {
    puppet& strings = install(name);
    for (tn_device& device : strings.devices) device.values_per_second = rate;
    return strings;
  }

  // The rows overlap in memory, so that only the gallery is large.
  void grow_to(Gallery& target, std::size_t rows) const {
    const std::size_t first = target.size();
    target.add(MatrixView::strided(&pool.values[first], rows - first, kWide, 1));
  }
  [[nodiscard]] Answers best(const Gallery& target) const {
    return answers(target.search({&pool.values[7], 2, kWide}));
  }
  [[nodiscard]] Answers best_on_cpu(std::size_t rows) const {
    Gallery named(kWide, Metric::l2, {.backend = "cpu"});
    grow_to(named, rows);
    EXPECT_EQ(named.backend(), "cpu");
    return best(named);
  }
  // A real GPU may take a gallery that no puppet does.
  [[nodiscard]] bool is_on_real_backend() const {
    const std::string name = gallery.backend().substr(0, gallery.backend().find(':'));
    return !std::filesystem::exists(file(name)) && name != "reference" && name != "blas";
  }

  const Table pool = gaussian(2 * kRows + kWide, 1, 1);
  Gallery gallery{kWide, Metric::l2};
};

TEST_F(Auto, MovesToTheFastestSoundDeviceOnceItIsLarge) {
  install_fast("broken", 9 * kFast).fault = PUPPET_DROPS_ROWS;
  install_fast("good");
  puppet& strings = install_fast("quick");
  strings.device_count = 2;
  strings.devices[1].values_per_second = 2 * kFast;

  grow_to(gallery, kRows - 1);
  EXPECT_EQ(gallery.backend(), "cpu");
  EXPECT_EQ(strings.probes, 0U);
  testing::internal::CaptureStderr();
  grow_to(gallery, kRows);
  // A device that gives wrong answers is worth a warning; the move is not.
  const std::string printed = testing::internal::GetCapturedStderr();
  EXPECT_TRUE(holds(printed, {"broken", "self-check"}));
  EXPECT_EQ(std::ranges::count(printed, '\n'), 1) << printed;
  EXPECT_EQ(gallery.backend(), "quick:1");
  EXPECT_EQ(strings.last_device, 1U);

  strings.scans = 0;
  grow_to(gallery, kRows + 100);
  EXPECT_TRUE(same_bits(best(gallery), best_on_cpu(kRows + 100)));
  EXPECT_GT(strings.scans, 0U);
}

TEST_F(Auto, MovesWhileALayoutIsBeingBuilt) {
  const puppet& strings = install_fast("quick");
  const Problem uneven = uneven_problem(Metric::l2, {8192, 40, 512});
  Gallery moving(uneven.rows.dim, uneven.metric, {.threads = 1});
  moving.add(uneven.rows.view());
  const MatrixView queries = uneven.queries.view(0, 2);
  const Answers wanted = answers(moving.search(queries, 1));
  const std::string builder = start_builder(moving, uneven.rows.view(0, 200));
  moving.add(uneven.rows.view());
  ASSERT_EQ(moving.backend(), "quick");
  ASSERT_TRUE(comes_to_end(builder));
  const std::size_t scans = strings.scans;
  EXPECT_TRUE(same_bits(moving.search(queries, 1), wanted));
  EXPECT_GT(strings.scans, scans);
}

TEST_F(Auto, PassesOverWhatIsSlowOrOptsOutAndSaysNothing) {
  puppet& shy = install_fast("shy");
  shy.table.flags = TN_BACKEND_ONLY_WHEN_NAMED;
  install("unrated").devices[0].values_per_second = 0;
  install("slow").devices[0].values_per_second = 1e3;
  install_fast("distant").devices[0].overhead_seconds = 10;
  install_fast("driverless").fault = PUPPET_NO_VENDOR_LIBRARY;
  install_fast("alien").table.abi = 77;

  testing::internal::CaptureStderr();
  grow_to(gallery, kRows);
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  EXPECT_TRUE(is_on_real_backend()) << gallery.backend();
  EXPECT_EQ(shy.probes, 0U);
}

TEST_F(Auto, StaysIfTheMoveFailsAndTriesAgainAtTwiceTheSize) {
  puppet& strings = install_fast("full");
  ASSERT_TRUE(listed("full").available);
  strings.fault = PUPPET_FAILS_APPEND;
  grow_to(gallery, 100);
  grow_to(gallery, kRows);
  EXPECT_TRUE(is_on_real_backend()) << gallery.backend();
  EXPECT_TRUE(same_bits(best(gallery), best_on_cpu(kRows)));

  strings.fault = PUPPET_SOUND;
  grow_to(gallery, 2 * kRows - 1);
  EXPECT_TRUE(is_on_real_backend()) << gallery.backend();
  grow_to(gallery, 2 * kRows);
  EXPECT_EQ(gallery.backend(), "full");
}

TEST_F(Auto, ReturnsToCpuIfTheDeviceCannotTakeNewRows) {
  puppet& strings = install_fast("small");
  grow_to(gallery, kRows);
  // The caller's mistake says nothing about the device.
  EXPECT_TRUE(refuses([&] { gallery.add(std::vector<float>(kWide, 2 * TN_MAX_MAGNITUDE)); }));
  ASSERT_EQ(gallery.backend(), "small");

  strings.fault = PUPPET_FAILS_APPEND;
  const Answers wanted = best_on_cpu(kRows + 1);
  // An empty gallery has no rows whose move could fail, so its first add is the test.
  Gallery fresh(kWide, Metric::l2);
  for (Gallery* target : {&gallery, &fresh}) {
    grow_to(*target, kRows + 1);
    EXPECT_EQ(target->backend(), "cpu");
    EXPECT_TRUE(same_bits(best(*target), wanted));
  }
}

TEST_F(Auto, AnnexFollowsTheGalleryThereAndBack) {
  puppet& strings = install_fast("small");
  const auto promote = [&](std::size_t start) {
    return gallery.annex().promote({&pool.values[start], 1, kWide}, {"ada"}).ids()[0];
  };
  const auto named_by = [&](std::size_t start) {
    return gallery.identify({&pool.values[start], 1, kWide}, 0)[0].id;
  };
  const Key first = promote(7);
  grow_to(gallery, kRows);
  ASSERT_EQ(gallery.backend(), "small");
  strings.scans = 0;
  EXPECT_EQ(named_by(7), first);
  EXPECT_GT(strings.scans, 0U);

  strings.fault = PUPPET_FAILS_APPEND;
  const Key second = promote(8);
  EXPECT_EQ(gallery.backend(), "cpu");
  EXPECT_EQ(named_by(7), first);
  EXPECT_EQ(named_by(8), second);
}

// Device contexts do not survive a fork.
TEST_F(Auto, MovesBackToCpuInAForkedChild) {
  if (kSanitized) GTEST_SKIP() << "sanitizer runtimes do not survive a fork among threads";
  puppet& strings = install_fast("quick");
  grow_to(gallery, kRows);
  ASSERT_EQ(gallery.backend(), "quick");
  gallery.annex().promote({&pool.values[7], 1, kWide}, {"ada"});
  const Answers wanted = best(gallery);

  EXPECT_TRUE(passes_in_child([&] {
    strings.fault = PUPPET_FAILS_SCAN;
    EXPECT_TRUE(same_bits(best(gallery), wanted));
    EXPECT_EQ(gallery.backend(), "cpu");
  }));
  EXPECT_EQ(gallery.backend(), "quick");
}

class Logging : public Plugins {
 protected:
  using Lines = std::vector<std::pair<LogLevel, std::string>>;

  ~Logging() override {
    set_log_callback(nullptr);
    set_log_level(level_before_);
  }

  // The way in that every back end has.
  [[nodiscard]] const tn_host& host() const {
    const puppet& strings = install("talker");
    open("talker");
    return *strings.host;
  }

  void record() {
    set_log_callback(
        [this](LogLevel level, std::string_view text) { lines.emplace_back(level, text); });
  }

  Lines lines;

 private:
  LogLevel level_before_ = log_level();
};

TEST_F(Logging, LevelLetsThroughItselfAndWhatIsGraver) {
  const auto log = host().log;
  record();
  Lines wanted;
  for (tn_log_level limit = TN_LOG_OFF; limit <= TN_LOG_DEBUG; ++limit) {
    const auto named = static_cast<LogLevel>(limit);
    set_log_level(named);
    EXPECT_EQ(log_level(), named);
    if (named != LogLevel::off) wanted.emplace_back(named, "100%s");
    lines.clear();
    for (tn_log_level level = TN_LOG_ERROR; level <= TN_LOG_DEBUG; ++level) log(level, "100%s");
    EXPECT_EQ(lines, wanted);
  }
  for (const int bad : {-1, 5}) {
    EXPECT_TRUE(refuses([&] { set_log_level(static_cast<LogLevel>(bad)); }));
  }
  EXPECT_EQ(log_level(), LogLevel::debug);
}

TEST_F(Logging, CallbackTakesThePlaceOfStandardError) {
  const auto log = host().log;
  set_log_level(LogLevel::warn);
  testing::internal::CaptureStderr();
  record();
  log(TN_LOG_WARN, "first");
  set_log_callback(nullptr);
  log(TN_LOG_WARN, "second");
  const std::string printed = testing::internal::GetCapturedStderr();
  EXPECT_EQ(lines, (Lines{{LogLevel::warn, "first"}}));
  EXPECT_TRUE(holds(printed, {"truenear", "second\n"}));
  EXPECT_FALSE(holds(printed, {"first"}));
}

TEST_F(Logging, CallbackMayThrowOrReplaceItself) {
  const auto log = host().log;
  set_log_level(LogLevel::warn);
  auto token = std::make_shared<int>();
  const std::weak_ptr<int> alive = token;
  set_log_callback([&, token = std::move(token)](LogLevel, std::string_view) {
    record();
    EXPECT_FALSE(alive.expired());
    throw std::runtime_error("dropped");
  });
  log(TN_LOG_WARN, "first");
  EXPECT_TRUE(alive.expired());
  log(TN_LOG_WARN, "second");
  EXPECT_EQ(lines, (Lines{{LogLevel::warn, "second"}}));
}

TEST_F(Logging, TellsWhyAPluginWasSkipped) {
  install("lonely").fault = PUPPET_NO_VENDOR_LIBRARY;
  set_log_level(LogLevel::info);
  record();
  ASSERT_FALSE(listed("lonely").available);
  EXPECT_TRUE(holds(testing::PrintToString(lines), {"lonely", "libstrings.so.1 is missing"}));
}

// The variable is read once, so each value needs a new process, which this style starts.
TEST(LogLevelDeathTest, StartsAtTheEnvironment) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  for (const auto& [text, level] :
       std::vector<std::pair<const char*, int>>{{nullptr, TN_LOG_WARN},
                                                {"off", TN_LOG_OFF},
                                                {"error", TN_LOG_ERROR},
                                                {"warn", TN_LOG_WARN},
                                                {"info", TN_LOG_INFO},
                                                {"debug", TN_LOG_DEBUG},
                                                {"loud", TN_LOG_WARN}}) {
    const ScopedVariable variable("TRUENEAR_LOG", text);
    EXPECT_EXIT(std::_Exit(10 + static_cast<int>(log_level())), testing::ExitedWithCode(10 + level),
                "");
  }
}

}  // namespace
}  // namespace truenear::test

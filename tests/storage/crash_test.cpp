// No acknowledged change is lost, and no half of one appears, whatever the disk does.
#include <gtest/gtest.h>

#include "base/scope_exit.hpp"
#include "history.hpp"
#include "simulated_disk.hpp"
#include "support/assertions.hpp"
#include "support/environment.hpp"

namespace truenear::test {
namespace {

using Call = SimulatedDisk::Call;

testing::AssertionResult holds_only(const Image& image, const Files& files) {
  return holds_either(image, files, files);
}

// Opens what a cut left and adds a row. If `cuts_again`, the power goes at each call of that too.
void recover(const Image& image, std::uint64_t seed, bool cuts_again) {
  const Files found = files_in(image);
  SimulatedDisk disk(image, seed);
  std::vector<Image> second_cuts;
  disk.before_call = [&](const Call& call) {
    if (cuts_again && call.changes_disk)
      second_cuts.push_back(disk.after_power_cut(Survives::kSome));
    return false;
  };
  if (!found.gallery) {
    const Gallery created = create(kPath, kDim, Metric::cosine, kOnCpu);
    ASSERT_EQ(disk.after_power_cut(Survives::kNothing).size(), 1U);
    return;
  }
  Gallery gallery = open(kPath, OpenMode::write, kOnCpu);
  ASSERT_TRUE(State(gallery) == found.gallery);
  ASSERT_FALSE(disk.visible().contains(std::string(kPath) + ".partial"));
  const Keys ids = gallery.ids();
  gallery.upsert(gaussian(1, kDim, seed).view(), ids.empty() ? Keys{0} : ids.slice(0, 1));
  const Files changed{State(gallery), found.copy};
  ASSERT_TRUE(holds_only(disk.after_power_cut(Survives::kSome), changed));
  for (const Image& cut : second_cuts) {
    ASSERT_TRUE(holds_either(cut, found, changed)) << "after a second cut";
  }
}

// The parameter is the history's seed.
class Crash : public testing::TestWithParam<std::uint64_t> {
 protected:
  void SetUp() override { set_log_level(LogLevel::error); }
  void TearDown() override { set_log_level(level_); }

 private:
  LogLevel level_ = log_level();
};

TEST_P(Crash, PowerCutAtEveryCall) {
  std::optional<Gallery> gallery;
  SimulatedDisk disk({}, GetParam());
  std::vector<Image> cuts;
  disk.before_call = [&](const Call& call) {
    if (!call.changes_disk) return false;
    for (const Survives survives :
         {Survives::kNothing, Survives::kAll, Survives::kSome, Survives::kSome}) {
      Image cut = disk.after_power_cut(survives);
      if (std::ranges::find(cuts, cut) == cuts.end()) cuts.push_back(std::move(cut));
    }
    return false;
  };
  const core::ScopeExit close_before_the_disk_goes([&] { gallery.reset(); });
  std::size_t checked = 0;
  for (const Step& step : make_history(GetParam(), 2)) {
    SCOPED_TRACE(step.name);
    step.perform(gallery);
    ASSERT_TRUE(State(*gallery) == step.after.gallery);
    ASSERT_TRUE(holds_only(disk.after_power_cut(Survives::kNothing), step.after));
    ASSERT_TRUE(holds_only(disk.after_power_cut(Survives::kSome), step.after));
    for (const Image& cut : std::exchange(cuts, {})) {
      ASSERT_TRUE(holds_either(cut, step.before, step.after)) << "cut " << checked;
      ASSERT_NO_FATAL_FAILURE(recover(cut, checked, checked % 8 == 0)) << "cut " << checked;
      ++checked;
    }
  }
  EXPECT_GT(checked, 300U);
}

// Plays a history on a disk that goes wrong, up to the first step that this fails. Then it mends
// the disk, checks what the failure left, and goes on.
class Mishap {
 public:
  Mishap(const std::vector<Step>& history, std::uint64_t seed)
      : disk({}, seed), history_(history) {}
  ~Mishap() { mend(); }
  Mishap(const Mishap&) = delete;
  Mishap& operator=(const Mishap&) = delete;

  void play() {
    for (const Step& step : history_) {
      SCOPED_TRACE(step.name);
      try {
        step.perform(gallery_);
      } catch (const FileError& error) {
        failure = error.what();
        mend();
        ASSERT_NO_FATAL_FAILURE(check_failed(step)) << failure;
        ASSERT_NO_FATAL_FAILURE(go_on_from(step)) << failure;
        return;
      }
      if (!has_struck) continue;
      ASSERT_TRUE(holds_only(disk.after_power_cut(Survives::kNothing), step.after))
          << "a fault was passed over";
    }
  }

  SimulatedDisk disk;
  bool has_struck = false;
  std::string failure;

 private:
  void mend() {
    disk.before_call = nullptr;
    disk.free_blocks = std::numeric_limits<std::size_t>::max();
  }

  [[nodiscard]] bool outcome_is_unknown() const {
    return failure.find("holds either") != std::string::npos;
  }

  void check_failed(const Step& step) {
    ASSERT_TRUE(holds(failure, {"on the simulated disk"})) << "the cause must be told";
    // One that shares its file goes on with whatever that holds.
    if (gallery_ && !(step.shares && outcome_is_unknown())) {
      ASSERT_TRUE(State(*gallery_) == step.before.gallery);
    }
    // Removing a new file cannot be made durable on a disk that has just refused to sync its name.
    const bool may_be_done = outcome_is_unknown() || step.kind == Step::Kind::kCreate;
    ASSERT_TRUE(
        holds_either(disk.visible(), step.before, outcome_is_unknown() ? step.after : step.before));
    for (const Survives survives : {Survives::kNothing, Survives::kSome}) {
      ASSERT_TRUE(holds_either(disk.after_power_cut(survives), step.before,
                               may_be_done ? step.after : step.before));
    }
  }

  void go_on_from(const Step& failed) {
    const Step* next = &failed;
    if (outcome_is_unknown() && failed.kind != Step::Kind::kSave) {
      if (gallery_ && !failed.shares) {
        ASSERT_TRUE(refuses<FileError>([&] { failed.perform(gallery_); }, {"open it again"}));
      }
      gallery_.reset();
      gallery_ = open(kPath, OpenMode::write, kOnCpu);
      if (State(*gallery_) == failed.after.gallery) ++next;
    }
    if (next == history_.data() + history_.size()) return;
    // A failed sync may have lost more than the change at hand, which only a later cut shows.
    std::vector<Image> cuts;
    disk.before_call = [&](const Call& call) {
      if (call.name != "sync" || failure.find("cannot sync") == std::string::npos) return false;
      for (int draw = 0; draw < 6; ++draw) cuts.push_back(disk.after_power_cut(Survives::kSome));
      return false;
    };
    next->perform(gallery_);
    mend();
    ASSERT_TRUE(State(*gallery_) == next->after.gallery);
    ASSERT_TRUE(holds_only(disk.after_power_cut(Survives::kNothing), next->after));
    for (const Image& cut : cuts) ASSERT_TRUE(holds_either(cut, next->before, next->after));
  }

  const std::vector<Step>& history_;
  std::optional<Gallery> gallery_;
};

void fail_every_call(std::uint64_t seed, bool from_then_on) {
  const std::vector<Step> history = make_history(seed, 1);
  std::size_t failures = 0;
  for (std::size_t target = 0;; ++target) {
    Mishap mishap(history, target);
    std::size_t calls = 0;
    mishap.disk.before_call = [&](const Call& /*call*/) {
      const bool fails = calls++ == target || (from_then_on && mishap.has_struck);
      mishap.has_struck |= fails;
      return fails;
    };
    ASSERT_NO_FATAL_FAILURE(mishap.play()) << "call " << target;
    if (!mishap.has_struck) break;
    if (!mishap.failure.empty()) ++failures;
  }
  EXPECT_GT(failures, 100U);
}

TEST_P(Crash, EveryCallFailsOnce) { fail_every_call(GetParam(), false); }

TEST_P(Crash, EveryCallFailsFromThenOn) { fail_every_call(GetParam(), true); }

TEST_P(Crash, DiskFillsAtEveryBlock) {
  const std::vector<Step> history = make_history(GetParam(), 1);
  for (std::size_t blocks = 0;; ++blocks) {
    Mishap mishap(history, blocks);
    mishap.disk.free_blocks = blocks;
    ASSERT_NO_FATAL_FAILURE(mishap.play()) << blocks << " blocks";
    if (mishap.failure.empty()) {
      EXPECT_GT(blocks, 30U);
      break;
    }
    ASSERT_TRUE(holds(mishap.failure, {"No space left"}));
    ASSERT_FALSE(holds(mishap.failure, {"holds either"})) << "committing must need no room";
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, Crash, testing::Range<std::uint64_t>(0, 2 * seed_count() + 1));

}  // namespace
}  // namespace truenear::test

// "auto" on the simulated drivers. They are far slower than the CPU, so the tests say what time is.
#include <set>

#include "drivers/fixture.hpp"
#include "support/stopwatch.hpp"
#include "support/temporary_folder.hpp"

namespace truenear::test {
namespace {

// The smallest gallery for which a device is considered.
struct Large {
  [[nodiscard]] Gallery filled() const {
    Gallery gallery(problem.rows.dim, problem.metric, {.threads = 1});
    gallery.add(problem.rows.view());
    return gallery;
  }

  void expect_right(const Gallery& gallery) const {
    EXPECT_TRUE(same_bits(gallery.search(problem.queries.view()), best));
  }

  // Has the gallery earn a move and make it, and returns where it is then. The filter spares the
  // simulated device most of the scan.
  std::string move(const Gallery& gallery) const {
    const auto search = [&] {
      return gallery.search(problem.queries.view(), 1, {.only_ids = Keys{0}});
    };
    FakeStopwatch::earn_a_move(search);
    static_cast<void>(search());
    return gallery.backend();
  }

  const Problem problem = make_problem("gaussian", Metric::dot, {1 << 14, 1, 1 << 9}, 4);
  const Answers best = top(rank_all(problem), 10);
  const ScopedVariable no_default{"TRUENEAR_BACKEND", nullptr};
  const ScopedVariable no_opencl{"TRUENEAR_OPENCL_LIBRARY", "hidden"};
  FakeStopwatch stopwatch;
};

simulator::DeviceState& device_named(const Simulation& test, const std::string& name) {
  return test.machine.devices.at(name == test.backend + ":0" ? 0 : 1);
}

// Room for working buffers, but less than the reserve that resident rows must leave.
void fill(simulator::DeviceState& device) {
  device.memory_bytes = 64 << 20;
  device.used_bytes += 48 << 20;
}

std::size_t count_moves_in(const std::string& log) {
  std::size_t count = 0;
  for (std::size_t at = 0; (at = log.find("a gallery moves", at)) != std::string::npos; ++at) {
    ++count;
  }
  return count;
}

SIMULATED_TEST(AutoLeavesTheDriverToForkedChildrenUntilSearchesRepayIt) {
  const Large large;
  const TemporaryFolder files;
  large.filled().save(files / "large.tn");
  const Gallery gallery = truenear::open(files / "large.tn");
  FakeStopwatch::calls_take(0.01);
  for (int call = 0; call < 20; ++call) large.expect_right(gallery);
  EXPECT_EQ(machine.calls, 0U);
  EXPECT_TRUE(passes_in_child([&] { expect_right(filled()); }));
  EXPECT_TRUE(large.move(gallery).starts_with(backend));
}

SIMULATED_TEST(AutoGalleryAnswersOnCpuAfterFork) {
  const Large large;
  const Gallery gallery = large.filled();
  ASSERT_TRUE(large.move(gallery).starts_with(backend)) << notes;
  const std::uint64_t calls = machine.calls;
  EXPECT_TRUE(passes_in_child([&] {
    large.expect_right(gallery);
    EXPECT_EQ(gallery.backend(), "cpu");
    EXPECT_EQ(large.move(large.filled()), "cpu");
    EXPECT_EQ(machine.calls, calls);
  }));
  large.expect_right(gallery);
  EXPECT_TRUE(gallery.backend().starts_with(backend));
}

SIMULATED_TEST(AutoFreesADeviceThatIsSlower) {
  const Large large;
  const Gallery gallery = large.filled();
  const simulator::DeviceState& device = device_named(*this, large.move(gallery));
  ASSERT_GT(device.used_bytes, large.problem.rows.values.size());
  FakeStopwatch::calls_take(1e7);
  for (int call = 0; call < 2; ++call) {
    static_cast<void>(gallery.search(large.problem.queries.view(), 1, {.only_ids = Keys{0}}));
  }
  EXPECT_EQ(gallery.backend(), "cpu");
  EXPECT_EQ(device.used_bytes, 0U);
  EXPECT_EQ(warnings, "");
}

SIMULATED_TEST(AutoSpreadsGalleriesAndOpensOnlyTheCardThatItTakes) {
  const Large large;
  const Gallery first = large.filled();
  const Gallery second = large.filled();
  const std::string taken = large.move(first);
  const std::string other = backend + (taken.ends_with('0') ? ":1" : ":0");
  EXPECT_EQ(device_named(*this, other).primary_context_users, 0);
  EXPECT_EQ(device_named(*this, other).peak_bytes, 0U);
  EXPECT_EQ(large.move(second), other);
}

SIMULATED_TEST(AutoSpreadsProcesses) {
  std::set<int> cards;
  for (int child = 0; child < 64; ++child) {
    if (fork() == 0) _exit(static_cast<int>(core::next_turn() % 2));
    int status = 0;
    ASSERT_GT(wait(&status), 0);
    cards.insert(status);
  }
  EXPECT_EQ(cards.size(), 2U);
}

SIMULATED_TEST(AutoGoesOnToACardWithRoomAndNeverStreams) {
  const Large large;
  fill(machine.devices[0]);
  // Each card comes first for one of the two.
  for (int turn = 0; turn < 2; ++turn) EXPECT_EQ(large.move(large.filled()), backend + ":1");
  fill(machine.devices[1]);
  const Gallery gallery = large.filled();
  EXPECT_EQ(large.move(gallery), "cpu");
  large.expect_right(gallery);
  EXPECT_TRUE(holds(notes, {"no room"}));
  EXPECT_EQ(warnings, "");
}

SIMULATED_TEST(AutoGoesOnToACardThatWorks) {
  const Large large;
  const ScopedVariable no_compiler("TRUENEAR_COMPILER", is_cuda() ? "nvrtc" : "hiprtc");
  machine.devices[0].target = is_cuda() ? "sm_20" : "gfx100";
  for (int turn = 0; turn < 2; ++turn) EXPECT_EQ(large.move(large.filled()), backend + ":1");
}

SIMULATED_TEST(AutoFinishesOnCpuIfAnotherLibraryTakesTheMemory) {
  const Large large;
  const Gallery gallery = large.filled();
  simulator::DeviceState& device = device_named(*this, large.move(gallery));
  ASSERT_NE(gallery.backend(), "cpu");
  device.memory_bytes = device.used_bytes;
  EXPECT_TRUE(accurate(gallery.scores(large.problem.queries.view()), large.problem));
  EXPECT_EQ(gallery.backend(), "cpu");
  EXPECT_EQ(device.used_bytes, 0U);
  EXPECT_EQ(count_moves_in(warnings), 1U) << warnings;
}

SIMULATED_TEST(AutoFinishesOnCpuIfTheContextBreaks) {
  const Large large;
  const Gallery gallery = large.filled();
  const simulator::DeviceState& device = device_named(*this, large.move(gallery));
  machine.lost = true;
  large.expect_right(gallery);
  EXPECT_EQ(device.used_bytes, 0U);
  EXPECT_EQ(large.move(gallery), "cpu");
  EXPECT_TRUE(holds(warnings, {is_cuda() ? "ILLEGAL_ADDRESS" : "hipErrorIllegalAddress"}));
  EXPECT_EQ(count_moves_in(warnings), 1U) << warnings;
}

}  // namespace
}  // namespace truenear::test

// The arithmetic of "auto", on made-up times.
#include "gallery/placement_ledger.hpp"

#include <gtest/gtest.h>

namespace truenear::core {
namespace {

// A move of these is taken to cost 1.5 s.
constexpr size_t kValues = 500'000'000;

// A program that repeats one search, and follows the ledger's advice.
struct Program {
  void search(double cpu_seconds, double device_seconds, uint32_t sort = 0) {
    if (is_on_device) {
      seconds += device_seconds;
      ledger.record_on_device({sort, 1, device_seconds}, kValues);
      is_on_device = !ledger.favours_cpu();
      if (!is_on_device) ledger.back_off(kValues);
    } else {
      seconds += cpu_seconds;
      ledger.record_on_cpu({sort, 1, cpu_seconds});
      is_on_device = ledger.favours_device(kValues);
      if (is_on_device) ledger.start_trial(kValues);
      trials += is_on_device ? 1 : 0;
    }
  }
  void repeat(size_t count, double cpu_seconds, double device_seconds, uint32_t sort = 0) {
    for (; count != 0; --count) search(cpu_seconds, device_seconds, sort);
  }

  PlacementLedger ledger;
  bool is_on_device = false;
  size_t trials = 0;
  double seconds = 0;
};

TEST(PlacementLedger, WaitsUntilSearchesHaveCostAsMuchAsAMove) {
  Program program;
  program.repeat(140, 0.01, 0.001);
  EXPECT_FALSE(program.is_on_device);
  program.repeat(20, 0.01, 0.001);
  EXPECT_TRUE(program.is_on_device);
  program.repeat(100'000, 0.01, 0.001);
  EXPECT_TRUE(program.is_on_device);
  EXPECT_EQ(program.trials, 1U);
}

TEST(PlacementLedger, CallsThatNoDeviceCouldBeatNeverAddUp) {
  Program program;
  program.repeat(1'000'000, 80e-6, 0);
  EXPECT_EQ(program.trials, 0U);
}

TEST(PlacementLedger, TriesADeviceThatIsNoFasterEverMoreSeldom) {
  for (const double device_seconds : {0.01, 0.02, 0.1}) {
    Program program;
    program.repeat(1'000'000, 0.01, device_seconds);
    EXPECT_FALSE(program.is_on_device);
    EXPECT_LE(program.trials, 7U);
    EXPECT_LT(program.seconds, 10'005);
  }
}

TEST(PlacementLedger, ForgivesAWarmUpAndAHiccupButNotALastingSlowdown) {
  Program program;
  while (!program.is_on_device) program.search(0.01, 0);
  program.search(0.01, 5);
  program.repeat(10'000, 0.01, 0.001);
  program.search(0.01, 1);
  EXPECT_TRUE(program.is_on_device);
  EXPECT_EQ(program.trials, 1U);
  program.repeat(20, 0.01, 0.1);
  EXPECT_FALSE(program.is_on_device);
  // That stay paid for itself, so the next trial comes as soon as the first did.
  program.repeat(160, 0.01, 0.001);
  EXPECT_TRUE(program.is_on_device);
}

TEST(PlacementLedger, ComparesEachSortOfCallWithItsOwn) {
  Program program;
  program.search(0.001, 0, 1);
  program.search(2, 0, 2);
  ASSERT_TRUE(program.is_on_device);
  program.repeat(10, 2, 0.1, 2);
  EXPECT_TRUE(program.is_on_device);
  program.repeat(20, 0.001, 0.1, 1);
  EXPECT_FALSE(program.is_on_device);
}

TEST(PlacementLedger, TakesCallsThatTheCpuNeverRanBackThereInTheEnd) {
  Program program;
  program.search(2, 0, 1);
  program.repeat(1000, 0.001, 0.01, 2);
  EXPECT_TRUE(program.is_on_device);
  program.repeat(300, 0.001, 0.01, 2);
  EXPECT_FALSE(program.is_on_device);
}

TEST(PlacementLedger, RestartsACallOnlyIfTheRestRepaysWhatIsThrownAway) {
  PlacementLedger ledger;
  EXPECT_TRUE(ledger.favours_restart_on_device(0.3, 10, kValues));
  EXPECT_FALSE(ledger.favours_restart_on_device(0.3, 2, kValues));
  EXPECT_FALSE(ledger.favours_restart_on_device(20, 10, kValues));
  ledger.record_on_cpu({1, 100, 10});
  EXPECT_TRUE(ledger.favours_restart_on_cpu({1, 100, 30}, 25, kValues));
  EXPECT_FALSE(ledger.favours_restart_on_cpu({1, 100, 30}, 10, kValues));
  EXPECT_FALSE(ledger.favours_restart_on_cpu({2, 100, 30}, 25, kValues));
}

}  // namespace
}  // namespace truenear::core

// Container CPU quotas, read from made-up control-group trees.
#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "base/cores.hpp"

namespace {

class Quota : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(root_); }

  void write(const char* name, const char* text) const {
    std::filesystem::create_directories((root_ / name).parent_path());
    std::ofstream(root_ / name) << text;
  }
  [[nodiscard]] std::optional<size_t> cores() const {
    return truenear::core::cgroup_core_quota(root_ / "membership", root_);
  }

 private:
  std::filesystem::path root_ = testing::TempDir() + "truenear-quota-" + std::to_string(getpid());
};

TEST_F(Quota, NoneWithoutFilesOrLimits) {
  EXPECT_EQ(cores(), std::nullopt);
  write("membership", "0::/\n");
  write("cpu.max", "max 100000\n");
  EXPECT_EQ(cores(), std::nullopt);
}

TEST_F(Quota, TightestAncestorCountsAndRoundsUp) {
  write("membership", "0::/pod/container\n");
  write("pod/container/cpu.max", "800000 100000\n");
  write("pod/cpu.max", "250000 100000\n");
  EXPECT_EQ(cores(), 3U);
}

TEST_F(Quota, VersionOneMountedAtTheContainersOwnGroup) {
  write("membership", "5:cpuset:/docker/a\n4:cpu,cpuacct:/docker/a\n");
  write("cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  write("cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(cores(), std::nullopt);
  write("cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
  EXPECT_EQ(cores(), 1U);
}

TEST_F(Quota, VersionOneListedInAnotherOrderThanItIsMounted) {
  write("membership", "4:cpuacct,cpu:/docker/a\n");
  write("cpu,cpuacct/docker/a/cpu.cfs_period_us", "100000\n");
  write("cpu,cpuacct/docker/a/cpu.cfs_quota_us", "200000\n");
  EXPECT_EQ(cores(), 2U);
}

}  // namespace

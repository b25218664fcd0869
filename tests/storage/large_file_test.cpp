// A large file stores the codes of its segments while a change is still open.
#include <gtest/gtest.h>

#include <numeric>
#include <utility>

#include "history.hpp"
#include "storage/code_records.hpp"
#include "support/assertions.hpp"

namespace truenear::test {
namespace {

constexpr std::size_t kWide = 32;
constexpr std::size_t kBatch = 600;

class LargeFile : public testing::Test {
 protected:
  void SetUp() override { set_log_level(LogLevel::error); }
  void TearDown() override {
    set_log_level(level_);
    storage::least_values_of_large_file = least_;
  }

  // Batches from `first` up to `end`. Each of the first three opens a segment.
  void add(Gallery& gallery, std::size_t first, std::size_t end) const {
    for (std::size_t batch = first; batch < end; ++batch)
      gallery.add(rows.view(batch * kBatch, kBatch));
  }
  [[nodiscard]] Files holding(std::size_t batches) const {
    Gallery gallery(kWide, Metric::l2, kOnCpu);
    add(gallery, 0, batches);
    return {State(gallery), std::nullopt};
  }
  static std::size_t used_bytes(const SimulatedDisk& disk) {
    const std::string file = disk.visible().at(kPath);
    return file.size() - static_cast<std::size_t>(std::ranges::count(file, '\0'));
  }

  Table rows = gaussian(4 * kBatch, kWide, 1);

 private:
  LogLevel level_ = log_level();
  std::size_t least_ = std::exchange(storage::least_values_of_large_file, 1);
};

TEST_F(LargeFile, HasItsCodesBeforeTheCommit) {
  const SimulatedDisk disk;
  Gallery gallery = create(kPath, kWide, Metric::l2, kOnCpu);
  Transaction scope = gallery.transaction();
  add(gallery, 0, 3);
  // Four bytes for each value, and a code for those of two batches.
  EXPECT_GT(used_bytes(disk), kBatch * kWide * 27 / 2);
  EXPECT_TRUE(State(gallery) == holding(3).gallery);
  scope.commit();
  EXPECT_TRUE(holds_either(disk.visible(), holding(3), holding(3)));
}

TEST_F(LargeFile, OutlastsAnyPowerCut) {
  SimulatedDisk disk;
  Gallery gallery = create(kPath, kWide, Metric::l2, kOnCpu);
  add(gallery, 0, 1);
  std::vector<Image> cuts;
  disk.before_call = [&](const SimulatedDisk::Call& call) {
    if (call.changes_disk) cuts.push_back(disk.after_power_cut(Survives::kSome));
    return false;
  };
  Transaction scope = gallery.transaction();
  add(gallery, 1, 4);
  scope.commit();
  gallery.close();
  disk.before_call = nullptr;
  const Files before = holding(1);
  const Files after = holding(4);
  EXPECT_GT(cuts.size(), 10U);
  for (const Image& cut : cuts) ASSERT_TRUE(holds_either(cut, before, after));
}

TEST_F(LargeFile, KeepsNoCodesOfRowsThatWereRolledBack) {
  const SimulatedDisk disk;
  Gallery gallery = create(kPath, kWide, Metric::l2, kOnCpu);
  add(gallery, 0, 1);
  const std::size_t before = used_bytes(disk);
  {
    const Transaction scope = gallery.transaction();
    add(gallery, 1, 4);
  }
  EXPECT_EQ(used_bytes(disk), before);
  add(gallery, 1, 3);
  EXPECT_TRUE(holds_either(disk.visible(), holding(3), holding(3)));
}

TEST_F(LargeFile, GoesOnAfterAnyCallOfAnAddFails) {
  const Files wanted = holding(4);
  std::size_t failures = 0;
  for (std::size_t target = 0;; ++target) {
    SimulatedDisk disk;
    Gallery gallery = create(kPath, kWide, Metric::l2, kOnCpu);
    Transaction scope = gallery.transaction();
    add(gallery, 0, 2);
    std::size_t calls = 0;
    disk.before_call = [&](const SimulatedDisk::Call& /*call*/) { return calls++ == target; };
    try {
      add(gallery, 2, 3);
    } catch (const FileError&) {
      ++failures;
    }
    disk.before_call = nullptr;
    add(gallery, gallery.size() / kBatch, 4);
    scope.commit();
    ASSERT_TRUE(State(gallery) == wanted.gallery) << "call " << target;
    ASSERT_TRUE(holds_either(disk.visible(), wanted, wanted)) << "call " << target;
    if (calls <= target) break;
  }
  EXPECT_GT(failures, 2U);
}

TEST_F(LargeFile, ErasesTheCodesOfRowsThatTheSameChangeRemoves) {
  const auto used_without = [&](const Keys& ids) {
    const SimulatedDisk disk;
    Gallery gallery = create(kPath, kWide, Metric::l2, kOnCpu);
    Transaction scope = gallery.transaction();
    add(gallery, 0, 3);
    gallery.remove(ids);
    scope.commit();
    EXPECT_EQ(verify(kPath).rows, 3 * kBatch - ids.size());
    return used_bytes(disk);
  };
  std::vector<std::int64_t> ids(100);
  std::iota(ids.begin(), ids.end(), 1);
  EXPECT_GT(used_without(Keys{0}) - used_without(ids), 99 * kWide * 49 / 10);
}

}  // namespace
}  // namespace truenear::test

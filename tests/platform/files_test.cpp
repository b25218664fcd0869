// Files as one process sees them.
#include <thread>

#include "base/os/file_system.hpp"
#include "fixture.hpp"
#include "support/assertions.hpp"

namespace truenear::test {
namespace {

using Mode = os::FileSystem::Mode;

TEST_F(Platform, PathThatIsNotAsciiIsTheOneOnTheDisk) {
  Gallery gallery = create_with_rows(100);
  EXPECT_TRUE(std::filesystem::equivalent(gallery.path().value_or(""), path));
  gallery.close();
  expect_only_the_gallery();
  EXPECT_TRUE(finds_each(open(path), 0, 100));
  EXPECT_EQ(verify(path).rows, 100U);
}

TEST_F(Platform, PathMayBeLongerThan260Characters) {
  const std::string deep = folder + "/" + std::string(240, 'x');
  create_with_rows(10).save(os::native_path(deep));
  EXPECT_TRUE(finds_each(open(os::native_path(deep)), 0, 10));
  os::file_system().remove(os::file_system().resolve(deep));
  expect_only_the_gallery();
}

TEST_F(Platform, ErrorsNameThePathAndItsFault) {
  const auto fault_of = [](const auto& call) {
    try {
      static_cast<void>(call());
    } catch (const FileError& error) {
      return std::string(error.what());
    }
    return std::string("nothing failed");
  };
  EXPECT_TRUE(holds(fault_of([&] { return open(path); }), {kForeignName, "no such file"}));
  EXPECT_TRUE(holds(fault_of([&] { return open(path.parent_path()); }), {"not a regular file"}));
  EXPECT_TRUE(holds(fault_of([&] { return create(path / "below", 2); }), {"cannot create"}));
  const Gallery writer = create_with_rows(1);
  EXPECT_TRUE(holds(fault_of([&] { return create(path, 2); }), {"exists already"}));
  EXPECT_THROW(static_cast<void>(open(path, OpenMode::write)), LockedError);
}

TEST_F(Platform, RollbackUnderAReaderLeavesNothingInTheFile) {
  Gallery writer = create_with_rows(500);
  const Gallery reader = open(path);
  {
    const Transaction undone = writer.transaction();
    add_rows(writer, 500, 9000);
    EXPECT_TRUE(file_holds_row(8999));
  }
  EXPECT_FALSE(file_holds_row(500));
  EXPECT_FALSE(file_holds_row(8999));
  add_rows(writer, 10000, 12000);
  EXPECT_TRUE(finds_each(reader, 0, 500));
  writer.close();
  EXPECT_EQ(verify(path).rows, 2500U);
}

TEST_F(Platform, LowestMarkIsFoundThroughAnyHandle) {
  core::write_whole_file(name, "some bytes");
  const auto one = os::file_system().open(name, Mode::kRead);
  const auto other = os::file_system().open(name, Mode::kWrite);
  constexpr std::uint64_t kFar = (std::uint64_t{1} << 62U) + 12345;
  const os::Mark far = other->mark(name, kFar);
  os::Mark first = one->mark(name, 3);
  os::Mark twin = one->mark(name, 3);
  const os::Mark second = other->mark(name, 70001);
  // A mark stands in the way of neither the lock nor a write.
  ASSERT_TRUE(other->try_lock(name));
  other->write(0, "more bytes", 10);
  for (const auto* file : {one.get(), other.get()}) {
    EXPECT_EQ(file->first_mark(0, 1'000'000), 3U);
    EXPECT_EQ(file->first_mark(4, 1'000'000), 70001U);
    EXPECT_EQ(file->first_mark(4, 70001), 70001U);
    EXPECT_EQ(file->first_mark(70002, 1'000'000), 1'000'000U);
    EXPECT_EQ(file->first_mark(std::uint64_t{1} << 62U, kFar + 99999), kFar);
  }
  first.reset();
  EXPECT_EQ(other->first_mark(0, 1'000'000), 3U);
  twin.reset();
  EXPECT_EQ(other->first_mark(0, 1'000'000), 70001U);
}

TEST_F(Platform, ThoseWhoLookForMarksDoNotSeeEachOther) {
  core::write_whole_file(name, "some bytes");
  const auto shared = os::file_system().open(name, Mode::kRead);
  const auto look = [&] {
    const auto own = os::file_system().open(name, Mode::kRead);
    for (int round = 0; round < 300; ++round)
      ASSERT_EQ((round % 2 == 0 ? own : shared)->first_mark(0, 4096), 4096U);
  };
  std::thread other(look);
  look();
  other.join();
}

TEST_F(Platform, WritersOfOneWholeFileAllSucceedAndNeverMix) {
  const auto write = [&](char letter) {
    for (int round = 0; round < 20; ++round) {
      core::write_whole_file(name, std::string(50000, letter));
      const std::string bytes = core::read_whole_file(name);
      EXPECT_TRUE(bytes == std::string(50000, bytes[0]));
    }
  };
  std::thread other(write, 'a');
  write('b');
  other.join();
  expect_only_the_gallery();
}

TEST_F(Platform, CrashBetweenTheStepsOfAReplacementLosesNothingAndLeavesNothing) {
  if (!os::kIsWindows) GTEST_SKIP() << "only Windows may need several steps to replace a file";
  create_with_rows(10).close();
  const std::filesystem::path waiting = os::native_path(name + ".tn-new");
  // After the first step.
  std::filesystem::copy_file(path, waiting);
  open(path, OpenMode::write).close();
  expect_only_the_gallery();
  // After the second, when nothing has the path.
  for (const bool creates : {false, true}) {
    std::filesystem::copy_file(path, waiting);
    std::filesystem::rename(path, path.parent_path() / ".truenear-1-2-3.deleted");
    if (creates) {
      EXPECT_THROW(static_cast<void>(create(path, kRowDim)), FileError);
    }
    EXPECT_TRUE(finds_each(open(path, OpenMode::write), 0, 10));
    expect_only_the_gallery();
  }
}

}  // namespace
}  // namespace truenear::test

// One file, and several processes.
#include <future>

#include "fixture.hpp"
#include "support/assertions.hpp"

namespace truenear::test {
namespace {

TEST_F(Platform, WriterKeepsOutAnotherProcessUntilItCloses) {
  Gallery writer = create_with_rows(10);
  EXPECT_EQ(in_peer("open"), "exited with 4");
  writer.compact();
  EXPECT_EQ(in_peer("open"), "exited with 4");
  writer.close();
  EXPECT_EQ(in_peer("open"), "");
}

TEST_F(Platform, CompactionUnderALiveReader) {
  create_with_rows(3000).close();
  Gallery reader = open(path);
  for (int round = 0; round < 3; ++round) ASSERT_EQ(in_peer("compact"), "");
  Gallery later_reader = open(path);
  ASSERT_EQ(in_peer("remove", 2000), "");
  ASSERT_EQ(in_peer("compact"), "");
  EXPECT_FALSE(file_holds_row(1999));
  for (Gallery* each : {&reader, &later_reader}) {
    EXPECT_TRUE(finds_each(*each, 0, 3000));
    each->refresh();
    EXPECT_EQ(each->size(), 1000U);
    EXPECT_TRUE(finds_each(*each, 2000, 3000));
    each->close();
  }
  expect_only_the_gallery();
}

TEST_F(Platform, RowIsErasedOnlyAfterItsLastReaderHasMovedOn) {
  create_with_rows(3000).close();
  Gallery reader = open(path);
  EXPECT_TRUE(holds(in_peer("remove", 5), {"still holds rows"}));
  EXPECT_TRUE(finds_each(reader, 0, 5));
  reader.refresh();
  ASSERT_EQ(in_peer("open"), "");
  EXPECT_FALSE(file_holds_row(4));
  EXPECT_TRUE(file_holds_row(5));
}

TEST_F(Platform, WriterThatDiesLeavesNeitherItsLockNorItsRows) {
  create_with_rows(100).close();
  const Gallery reader = open(path);
  ASSERT_EQ(in_peer("die", 100), "exited with 9");
  EXPECT_TRUE(file_holds_row(3099));
  EXPECT_EQ(share(path).size(), 100U);
  ASSERT_EQ(in_peer("open"), "");
  EXPECT_FALSE(file_holds_row(3099));
  EXPECT_TRUE(finds_each(reader, 0, 100));
}

TEST_F(Platform, ProcessesThatShareAndCompactAFileLoseNothing) {
  const Gallery reader = share(path, kRowDim, Metric::l2);
  std::vector<std::future<std::string>> writers;
  for (const int first : {0, 30, 60})
    writers.push_back(
        std::async(std::launch::async, [=, this] { return in_peer("share", first); }));
  std::size_t seen = 0;
  for (auto& writer : writers) {
    while (writer.wait_for(std::chrono::milliseconds(2)) != std::future_status::ready) {
      const std::size_t now = reader.size();
      EXPECT_GE(now, std::exchange(seen, now));
      EXPECT_GE(open(path).size(), seen);
    }
    EXPECT_EQ(writer.get(), "");
  }
  EXPECT_TRUE(finds_each(reader, 0, 90));
  EXPECT_EQ(verify(path).rows, 90U);
}

}  // namespace
}  // namespace truenear::test

// What a gallery takes along when "auto" moves it between back ends with the same codes.
#include <fstream>

#include "registry/auto_fixture.hpp"
#include "support/builder_thread.hpp"
#include "support/temporary_folder.hpp"
#include "support/uneven.hpp"

namespace truenear::test {
namespace {

class HandOver : public AutoFixture {
 protected:
  // Two segments.
  HandOver() {
    gallery.add(uneven.rows.view(0, kHalf));
    gallery.add(uneven.rows.view(kHalf, kHalf));
    wanted = answers(gallery.search(query));
  }

  static bool lies_in_file(const void* bytes, const std::string& path) {
    std::ifstream maps("/proc/self/maps");
    std::uintptr_t first = 0;
    std::uintptr_t end = 0;
    char dash = 0;
    for (std::string rest; maps >> std::hex >> first >> dash >> end && getline(maps, rest);) {
      const auto address = reinterpret_cast<std::uintptr_t>(bytes);
      if (first <= address && address < end) return rest.ends_with(path);
    }
    return false;
  }

  void expect_right_with_layouts(const Gallery& target) const {
    const Result result = target.search(query);
    EXPECT_TRUE(same_bits(result, wanted));
    EXPECT_LT(result.stats().codes_read, 0.5);
  }

  static constexpr std::size_t kHalf = 8192;
  const Problem uneven = uneven_problem(Metric::l2, {2 * kHalf, 1, 512});
  const MatrixView query = uneven.queries.view();
  TwinUse& twin = install_twin();
  Gallery gallery{uneven.rows.dim, uneven.metric, {.threads = 1}};
  Answers wanted;
};

TEST_F(HandOver, LayoutsGoThereAndBackWithoutCodingARow) {
  gallery.optimize();
  ASSERT_EQ(move(gallery, query), "twin");
  gallery.optimize();
  expect_right_with_layouts(gallery);
  EXPECT_EQ(twin.rows_appended + twin.layouts_built, 0U);
  EXPECT_EQ(twin.caches.size(), 2U);
  EXPECT_EQ(twin.caches_with_like, 1U);

  twin.is_lost = true;
  expect_right_with_layouts(gallery);
  EXPECT_EQ(twin.sessions, 0);
}

TEST_F(HandOver, LayoutsThatTheDeviceBuiltOutliveIt) {
  ASSERT_EQ(move(gallery, query), "twin");
  gallery.optimize();
  ASSERT_GT(twin.layouts_built, 0U);
  twin.is_lost = true;
  expect_right_with_layouts(gallery);
  EXPECT_EQ(twin.sessions, 0);
}

TEST_F(HandOver, OptimisingFinishesOnTheCpuIfTheDeviceFails) {
  ASSERT_EQ(move(gallery, query), "twin");
  twin.is_lost = true;
  gallery.optimize();
  EXPECT_EQ(gallery.backend(), "cpu");
  expect_right_with_layouts(gallery);
}

TEST_F(HandOver, CodesOfAFileStayMappedAndAreNotStoredAgain) {
  const TemporaryFolder files;
  const std::string path = files / "saved.tn";
  gallery.save(path);
  const std::uintmax_t bytes = std::filesystem::file_size(path);
  for (const OpenMode mode : {OpenMode::read, OpenMode::write}) {
    twin.caches.clear();
    const Gallery opened = truenear::open(path, mode);
    ASSERT_EQ(move(opened, query), "twin");
    expect_right_with_layouts(opened);
    ASSERT_EQ(twin.caches.size(), 1U);
    EXPECT_TRUE(lies_in_file(twin.caches[0], path));
  }
  EXPECT_EQ(twin.rows_appended, 0U);
  EXPECT_EQ(std::filesystem::file_size(path), bytes);
}

TEST_F(HandOver, RowsAreCodedAnewIfTheBytesAreRefused) {
  gallery.optimize();
  twin.refuses_caches = true;
  ASSERT_EQ(move(gallery, query), "twin");
  EXPECT_EQ(twin.rows_appended, 2 * kHalf);
  EXPECT_TRUE(same_bits(gallery.search(query), wanted));
}

TEST_F(HandOver, LayoutThatIsBeingBuiltKeepsNothingOfTheOldDevice) {
  ASSERT_EQ(move(gallery, query), "twin");
  start_builder(gallery, uneven.rows.view(0, 50));
  twin.is_lost = true;
  EXPECT_TRUE(same_bits(gallery.search(query), wanted));
  EXPECT_EQ(twin.sessions, 0);
  gallery.optimize();
  expect_right_with_layouts(gallery);
}

}  // namespace
}  // namespace truenear::test

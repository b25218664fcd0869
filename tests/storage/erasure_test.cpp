// Erasing, compacting by itself and migrating all write where rows are, and must lose none.
#include <gtest/gtest.h>

#include <fstream>
#include <sstream>

#include "history.hpp"
#include "simulated_disk.hpp"
#include "storage/format.hpp"
#include "support/assertions.hpp"

namespace truenear::test {
namespace {

std::string bytes_of(std::span<const float> row) {
  return {reinterpret_cast<const char*>(row.data()), row.size_bytes()};
}

Keys names(const char* stem, std::size_t count) {
  std::vector<std::string> all(count);
  for (std::size_t index = 0; index < count; ++index)
    all[index] = stem + std::to_string(index) + ";";
  return all;
}

// Every other one is long.
std::string text_of(std::size_t row) {
  return std::string(row % 2 * 300, '.') + "text " + std::to_string(row);
}

std::size_t traces_in(const Image& image, const std::vector<std::string>& secrets) {
  std::size_t count = 0;
  for (const auto& [path, bytes] : image) {
    for (const std::string& secret : secrets)
      count += bytes.find(secret) != std::string::npos ? 1U : 0U;
  }
  return count;
}

class Erasure : public testing::Test {
 protected:
  void SetUp() override { set_log_level(LogLevel::error); }
  void TearDown() override { set_log_level(level_); }

  // A file with a layout, or with plain codes if the rows are few.
  Image saved(std::size_t count) {
    const SimulatedDisk disk;
    Gallery gallery(rows.dim, Metric::l2, kOnCpu);
    std::vector<Value> metadata(count);
    for (std::size_t row = 0; row < 4; ++row) metadata[row] = {{"text", text_of(row)}};
    gallery.add(rows.view(0, count), {.ids = ids.slice(0, count),
                                      .labels = labels.slice(0, count),
                                      .metadata = Value::list(metadata)});
    gallery.save(kPath);
    return disk.visible();
  }

  // Cuts the power at each call of `change` and of the closing after it. What is left holds the
  // state before or after, and in the second case no secret once the next writer has closed it.
  static void cut_everywhere(const Image& start, const std::function<void(Gallery&)>& change,
                             const std::vector<std::string>& secrets) {
    ASSERT_EQ(traces_in(start, secrets), secrets.size());
    const Files before = files_in(start);
    SimulatedDisk disk(start);
    disk.spares_unchanged_bytes = true;
    std::vector<Image> cuts;
    disk.before_call = [&](const SimulatedDisk::Call& call) {
      if (!call.changes_disk) return false;
      for (const Survives survives : {Survives::kAll, Survives::kSome})
        cuts.push_back(disk.after_power_cut(survives));
      return false;
    };
    Gallery gallery = open(kPath, OpenMode::write, kOnCpu);
    change(gallery);
    const Files after{State(gallery), std::nullopt};
    EXPECT_EQ(traces_in(disk.visible(), secrets), 0U);
    gallery.close();
    disk.before_call = nullptr;
    EXPECT_EQ(traces_in(disk.after_power_cut(Survives::kNothing), secrets), 0U);

    std::size_t done = 0;
    for (const Image& cut : cuts) {
      ASSERT_TRUE(holds_either(cut, before, after));
      const Files found = files_in(cut);
      SimulatedDisk next(cut);
      open(kPath, OpenMode::write, kOnCpu).close();
      const Image left = next.after_power_cut(Survives::kNothing);
      ASSERT_TRUE(holds_either(left, found, found));
      if (found != after) continue;
      ASSERT_EQ(traces_in(left, secrets), 0U);
      ++done;
    }
    EXPECT_GT(done, 0U);
    EXPECT_LT(done, cuts.size() + (before == after ? 1 : 0));
  }

  [[nodiscard]] std::vector<std::string> all_of(std::size_t row) const {
    return {bytes_of(rows.row(row)), ids[row].string(), labels[row].string()};
  }

  const Table rows = gaussian(1200, 6, 1);
  const Keys ids = names("id ", 1200);
  const Keys labels = names("person ", 1200);

 private:
  LogLevel level_ = log_level();
};

TEST_F(Erasure, OfRemovedRowsOutlastsAnyPowerCut) {
  for (const std::size_t count : {5U, 300U, 1100U}) {
    cut_everywhere(
        saved(count),
        [&](Gallery& gallery) {
          gallery.remove({ids[1], ids[3]});
        },
        all_of(3));
  }
}

TEST_F(Erasure, OfMetadataOutlastsAnyPowerCut) {
  const auto update = [&](Gallery& gallery) {
    gallery.update_metadata({ids[1]}, Value::list({{{"text", "new"}}}));
  };
  cut_everywhere(saved(5), update, {text_of(1)});
  cut_everywhere(saved(5),
                 [&](Gallery& gallery) {
                   gallery.remove({ids[2], ids[3]});
                 },
                 {text_of(2), text_of(3)});
}

TEST_F(Erasure, OfReplacedVectorsAndLabelsOutlastsAnyPowerCut) {
  const auto change = [&](Gallery& gallery) {
    gallery.transaction([&] {
      gallery.upsert(rows.row(1199), {ids[7]});
      gallery.relabel({ids[9]}, {"somebody else"});
    });
  };
  cut_everywhere(saved(300), change, {bytes_of(rows.row(7)), labels[9].string()});
}

TEST_F(Erasure, ByCompactingOutlastsAnyPowerCut) {
  const Image start = saved(1100);
  const auto change = [&](Gallery& gallery) {
    gallery.remove(ids.slice(4, 1100));
    EXPECT_EQ(gallery.removed(), 0U) << "the file did not compact itself";
  };
  cut_everywhere(start, change, all_of(500));
}

TEST_F(Erasure, LeavesNoCodesOfTheRows) {
  const Table wide = gaussian(256, 512, 2);
  const SimulatedDisk disk;
  Gallery gallery = create(kPath, wide.dim, Metric::l2, kOnCpu);
  gallery.add(wide.view());
  gallery.optimize();
  const auto used_bytes = [&] {
    const std::string file = disk.visible().at(kPath);
    return file.size() - static_cast<std::size_t>(std::ranges::count(file, '\0'));
  };
  const std::size_t before = used_bytes();
  gallery.remove({3, 77, 200});
  EXPECT_EQ(gallery.removed(), 3U);
  // A value has four bytes, and its code one. The record of the removal takes a few.
  EXPECT_GT(before - used_bytes(), 3 * wide.dim * 49 / 10);
  EXPECT_EQ(verify(kPath).rows, 253U);
}

// A disk that spoils bytes which were written back unchanged costs only the cached codes.
TEST_F(Erasure, LosesNoRowOnADiskThatScrambles) {
  SimulatedDisk disk(saved(300));
  Gallery gallery = open(kPath, OpenMode::write, kOnCpu);
  gallery.remove({ids[3]});
  const State after(gallery);
  for (int draw = 0; draw < 20; ++draw) {
    const SimulatedDisk cut(disk.after_power_cut(Survives::kSome));
    ASSERT_TRUE(State(open(kPath, OpenMode::read, kOnCpu)) == after);
  }
}

TEST_F(Erasure, WaitsForAReaderAndThenTheNextWriterFinishes) {
  const SimulatedDisk disk(saved(300));
  Gallery reader = open(kPath, OpenMode::read, kOnCpu);
  const State before(reader);
  open(kPath, OpenMode::write, kOnCpu).remove({ids[3]});
  EXPECT_EQ(traces_in(disk.visible(), all_of(3)), 3U);
  EXPECT_TRUE(State(reader) == before);
  reader.refresh();
  open(kPath, OpenMode::write, kOnCpu).close();
  EXPECT_EQ(traces_in(disk.visible(), all_of(3)), 0U);
  EXPECT_TRUE(State(reader) == files_in(disk.visible()).gallery);
}

TEST_F(Erasure, CoversRowsThatWereNeverCommitted) {
  SimulatedDisk disk;
  Gallery gallery = create(kPath, rows.dim, Metric::l2, kOnCpu);
  gallery.add(rows.row(0));
  const std::vector<std::string> secrets{bytes_of(rows.row(1)), bytes_of(rows.row(1100))};
  Image cut;
  {
    const Transaction transaction = gallery.transaction();
    gallery.add(rows.view(1, 1100));
    cut = disk.after_power_cut(Survives::kAll);
  }
  EXPECT_EQ(traces_in(disk.visible(), secrets), 0U);
  ASSERT_EQ(traces_in(cut, secrets), 2U);
  SimulatedDisk next(cut);
  open(kPath, OpenMode::write, kOnCpu).close();
  EXPECT_EQ(traces_in(next.after_power_cut(Survives::kNothing), secrets), 0U);
}

TEST_F(Erasure, WritesInProportionToWhatGoes) {
  const auto bytes_written = [&](std::size_t count) {
    SimulatedDisk disk(saved(count));
    Gallery gallery = open(kPath, OpenMode::write, kOnCpu);
    disk.bytes_written = 0;
    gallery.remove({ids[3]});
    return disk.bytes_written;
  };
  EXPECT_EQ(bytes_written(1000), bytes_written(300));
  EXPECT_LT(bytes_written(1200), 2048U);
}

// The samples have removed rows, so a writer migrates them as it opens.
TEST_F(Erasure, MigratesVersionOneWholeWhateverThePowerDoes) {
  for (const char* name : {"/strings.tn", "/integers.tn"}) {
    std::ostringstream bytes;
    bytes << std::ifstream(std::string(TRUENEAR_GALLERY_SAMPLES) + name, std::ios::binary).rdbuf();
    const Image start{{kPath, bytes.str()}};
    ASSERT_EQ(start.at(kPath).at(8), 1);
    cut_everywhere(start, [](Gallery& /*gallery*/) {}, {});
    cut_everywhere(start, [](Gallery& gallery) { gallery.remove(gallery.ids().slice(0, 1)); }, {});

    const SimulatedDisk disk(start);
    const std::optional<std::string> model = open(kPath).model();
    EXPECT_EQ(disk.bytes_written, 0U);
    open(kPath, OpenMode::write, kOnCpu).close();
    EXPECT_EQ(disk.visible().at(kPath).at(8), storage::kFormatVersion);
    EXPECT_EQ(open(kPath).model(), model);
  }
}

TEST(Commit, ThatIsUndoneIsNeverSeenByAReader) {
  SimulatedDisk disk;
  const Table rows = gaussian(2, kDim, 1);
  Gallery writer = create(kPath, kDim, Metric::l2, kOnCpu);
  writer.add(rows.row(0));
  Gallery reader = open(kPath, OpenMode::read, kOnCpu);
  int syncs = 0;
  // The second sync is that of the commit point, which is written by then.
  disk.before_call = [&](const SimulatedDisk::Call& call) {
    if (call.name != "sync" || ++syncs != 2) return false;
    reader.refresh();
    EXPECT_EQ(reader.size(), 1U);
    EXPECT_EQ(open(kPath, OpenMode::read, kOnCpu).size(), 1U);
    return true;
  };
  EXPECT_TRUE(refuses<FileError>([&] { writer.add(rows.row(1)); }, {"cannot sync"}));
  disk.before_call = nullptr;
  reader.refresh();
  EXPECT_EQ(reader.size(), 1U);
}

}  // namespace
}  // namespace truenear::test

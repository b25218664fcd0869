// Damage is an error that says where, and never a return to an older state.
#include <gtest/gtest.h>

#include <cstring>

#include "base/crc32c.hpp"
#include "history.hpp"
#include "simulated_disk.hpp"
#include "storage/code_records.hpp"
#include "support/assertions.hpp"

namespace truenear::test {
namespace {

using storage::Place;
using storage::RecordHeader;
using storage::RecordType;

struct Record {
  RecordHeader header;
  Place place;
};

std::vector<Record> records_of(const std::string& file) {
  std::vector<Record> records;
  for (std::uint64_t at = storage::kLogStart; at < file.size(); at = records.back().place.end()) {
    RecordHeader header;
    std::memcpy(&header, &file[at], sizeof(header));
    records.push_back({header, {at, at + sizeof(header) + header.gap, header.length}});
  }
  return records;
}

std::string bytes_of(std::span<const float> row) {
  return {reinterpret_cast<const char*>(row.data()), row.size_bytes()};
}

State state_of_file() { return State(open(kPath, OpenMode::read, kOnCpu)); }

// A small file with every kind of record but codes: a snapshot, and then four commits.
class Damage : public testing::Test {
 protected:
  static constexpr std::size_t kNarrow = 6;

  void SetUp() override {
    set_log_level(LogLevel::error);
    const SimulatedDisk disk;
    Gallery gallery = create(kPath, kNarrow, Metric::cosine, {.backend = "cpu", .model = "model"});
    gallery.add(rows.view(0, 3), {.ids = ids.slice(0, 3), .labels = Keys{"x", "y", "x"}});
    gallery.compact();
    gallery.add(rows.view(3, 2), {.ids = ids.slice(3, 5)});
    gallery.remove({"b"});
    gallery.relabel({"d"}, {"z"});
    gallery.add(rows.view(5, 1), {.ids = ids.slice(5, 6)});
    last = State(gallery);
    gallery.close();
    file = disk.visible().at(kPath);
  }
  void TearDown() override { set_log_level(level_); }

  // Whether each byte is one that a checksum must cover: all but padding, the commit points and
  // what is erased.
  [[nodiscard]] std::vector<bool> bytes_that_matter() const {
    std::vector<bool> matters(file.size());
    const auto mark = [&](std::size_t first, std::size_t count) {
      for (std::size_t at = first; at < first + count; ++at) matters.at(at) = true;
    };
    mark(0, storage::kBlockBytes);
    for (const auto& [header, place] : records_of(file)) {
      mark(place.header, sizeof(header));
      if (header.type == RecordType::kExtent) continue;
      const std::string_view payload = std::string_view(file).substr(place.payload, place.length);
      mark(place.payload, storage::frame_of(payload, {}).size());
      std::vector<storage::Cell> cells;
      if (header.type == RecordType::kEdits)
        cells = storage::decode_edits(payload, place.payload).labels.cells;
      if (header.type == RecordType::kRows) {
        const storage::RowRun run = storage::decode_rows(payload, place.payload);
        cells = run.id_cells;
        cells.insert(cells.end(), run.labels.cells.begin(), run.labels.cells.end());
      }
      for (const storage::Cell& cell : cells) mark(cell.offset, cell.is_sound ? cell.bytes : 0);
    }
    for (const std::size_t row : {0U, 2U, 3U, 4U, 5U}) mark(offset_of(row), kNarrow * 4);
    return matters;
  }

  // Every offset, but for a stride through long runs of zeros.
  [[nodiscard]] std::vector<std::size_t> offsets() const {
    std::vector<std::size_t> chosen;
    for (std::size_t at = 0; at < file.size(); ++at) {
      const std::string_view near =
          std::string_view(file).substr(std::max<size_t>(at, 32) - 32, 64);
      if (at % 61 == 0 || near.find_first_not_of('\0') != std::string_view::npos)
        chosen.push_back(at);
    }
    return chosen;
  }

  [[nodiscard]] std::size_t offset_of(std::size_t row) const {
    return file.find(bytes_of(rows.row(row)));
  }

  void expect_only_sound_rows_salvaged(bool header_is_lost) const {
    if (header_is_lost) {
      ASSERT_TRUE(refuses<FileError>([] { salvage(kPath, kCopyPath); }, {"at byte"}));
      return;
    }
    const FileReport report = salvage(kPath, kCopyPath);
    const Gallery saved = open(kCopyPath, OpenMode::read, kOnCpu);
    ASSERT_EQ(saved.size(), report.rows);
    ASSERT_TRUE(!report.damage.empty() || State(saved) == last) << "a loss was not reported";
    for (const Key& id : saved.ids()) {
      const auto row = static_cast<std::size_t>(
          std::distance(ids.begin(), std::find(ids.begin(), ids.end(), id)));
      ASSERT_LT(row, rows.size());
      ASSERT_TRUE(std::ranges::equal(saved.get({id})[0], rows.row(row)));
    }
  }

  void set_header_field(std::size_t offset, std::uint32_t value) {
    std::memcpy(&file[offset], &value, sizeof(value));
    const std::uint32_t checksum = core::crc32c(0, file.data(), storage::kBlockBytes - 4);
    std::memcpy(&file[storage::kBlockBytes - 4], &checksum, sizeof(checksum));
  }

  // Commits a record of a type that no version knows yet to the current disk.
  static void append_unknown_record(std::uint16_t flags) {
    const storage::NamedFile opened = storage::open_locked(kPath, os::FileSystem::Mode::kWrite);
    storage::CommitPoint point = storage::read_commit_points(opened, {}).newest().value();
    const std::string_view payload = "sixteen bytes...";
    RecordHeader header{.type = static_cast<RecordType>(999),
                        .flags = flags,
                        .length = payload.size(),
                        .payload_checksum = core::crc32c(0, payload.data(), payload.size())};
    header.checksum = header.checksum_at(point.end);
    opened->write(point.end, &header, sizeof(header));
    opened->write(point.end + sizeof(header), payload.data(), payload.size());
    point.end += sizeof(header) + payload.size();
    point.chain = header.chained_to(point.chain);
    for (const storage::Copy copy : {storage::Copy::kFirst, storage::Copy::kSecond}) {
      storage::write_commit_point(*opened.file, copy, point);
    }
  }

  const Table rows = gaussian(6, kNarrow, 1);
  const Keys ids{"a", "b", "c", "d", "e", "f"};
  std::string file;
  std::optional<State> last;

 private:
  LogLevel level_ = log_level();
};

TEST_F(Damage, EveryByteFlipped) {
  const std::vector<bool> matters = bytes_that_matter();
  for (const std::size_t at : offsets()) {
    SCOPED_TRACE("byte " + std::to_string(at));
    Image image{{kPath, file}};
    image[kPath][at] = static_cast<char>(file[at] ^ (1 << at % 8));
    const SimulatedDisk disk(image);
    try {
      ASSERT_TRUE(state_of_file() == last);
    } catch (const FileError& error) {
      ASSERT_TRUE(matters[at]) << error.what();
      ASSERT_TRUE(holds(error.what(), {kPath, "damaged at byte"}));
    }
    if (matters[at]) {
      ASSERT_TRUE(refuses<FileError>([] { verify(kPath); }, {kPath, "damaged at byte"}));
    } else {
      const bool is_commit_point = at < storage::kLogStart && at % storage::kBlockBytes < 48;
      ASSERT_EQ(verify(kPath).notes.size(), is_commit_point ? 1U : 0U);
    }
    ASSERT_NO_FATAL_FAILURE(expect_only_sound_rows_salvaged(at < storage::kBlockBytes));
  }
}

TEST_F(Damage, CutAtEveryLength) {
  const std::vector<std::size_t> salvaged = offsets();
  for (std::size_t length = 0; length < file.size(); ++length) {
    SCOPED_TRACE("length " + std::to_string(length));
    const SimulatedDisk disk({{kPath, file.substr(0, length)}});
    tn_gallery* gallery = nullptr;
    ASSERT_EQ(tn_gallery_open(kPath, TN_OPEN_WRITE, nullptr, &gallery), TN_ERROR_FILE);
    const std::string where = "damaged at byte " + std::to_string(length < 8 ? 0 : length) + ":";
    ASSERT_TRUE(holds(tn_last_error(), {kPath, where.c_str()}));
    ASSERT_EQ(disk.bytes_written, 0U);
    if (!std::ranges::binary_search(salvaged, length)) continue;
    ASSERT_TRUE(refuses<FileError>([] { verify(kPath); }, {where.c_str()}));
    ASSERT_NO_FATAL_FAILURE(expect_only_sound_rows_salvaged(length < storage::kLogStart));
  }
}

TEST_F(Damage, OneVectorCostsOneRow) {
  file[offset_of(2)] ^= 1;
  const SimulatedDisk disk({{kPath, file}});
  const std::string where = "byte " + std::to_string(offset_of(0) + 2 * kNarrow * 4);
  EXPECT_TRUE(refuses<FileError>([] { verify(kPath); }, {where.c_str(), "'c'"}));
  EXPECT_EQ(salvage(kPath, kCopyPath).damage.size(), 1U);
  const Rows saved = open(kCopyPath).rows();
  EXPECT_EQ(saved.ids(), (Keys{"a", "d", "e", "f"}));
  EXPECT_EQ(saved.labels(), (Keys{"x", "z", std::nullopt, std::nullopt}));
}

TEST(CachedCodes, LetADamagedRowBeRemoved) {
  const Table rows = gaussian(300, 6, 1);
  const SimulatedDisk written;
  Gallery whole(rows.dim, Metric::cosine, kOnCpu);
  whole.add(rows.view());
  whole.save(kPath);
  std::string file = written.visible().at(kPath);
  file[file.find(bytes_of(rows.row(2)))] ^= 1;
  const SimulatedDisk disk({{kPath, file}});
  Gallery gallery = open(kPath, OpenMode::write, kOnCpu);
  EXPECT_TRUE(refuses<FileError>([&] { gallery.compact(); }, {"damaged"}))
      << "damage must not get a fresh checksum";
  gallery.remove({2});
  EXPECT_EQ(verify(kPath).rows, 299U);
}

TEST_F(Damage, NewerVersionOrElementTypeSaysSo) {
  for (const std::size_t field : {8U, 12U}) {
    set_header_field(field, 200);
    const SimulatedDisk disk({{kPath, file}});
    EXPECT_TRUE(refuses<FileError>(state_of_file, {"newer version", "upgrade"}));
    EXPECT_TRUE(refuses<FileError>([] { verify(kPath); }, {"newer version"}));
    set_header_field(field, field == 8 ? storage::kFormatVersion : 1);
  }
}

TEST_F(Damage, UnknownSkippableRecordIsSkipped) {
  const SimulatedDisk disk({{kPath, file}});
  append_unknown_record(storage::kSkippable);
  EXPECT_TRUE(state_of_file() == last);
  open(kPath, OpenMode::write, kOnCpu).remove({"a"});
  EXPECT_EQ(verify(kPath).rows, 4U);
}

TEST_F(Damage, UnknownRequiredRecordIsRefused) {
  const SimulatedDisk disk({{kPath, file}});
  append_unknown_record(0);
  EXPECT_TRUE(refuses<FileError>(state_of_file, {"newer version", "type 999"}));
  EXPECT_TRUE(refuses<FileError>([] { verify(kPath); }, {"newer version"}));
}

// A file whose last record is a layout, which is changed behind sound checksums.
class ForgedLayout : public testing::Test {
 protected:
  void SetUp() override {
    set_log_level(LogLevel::error);
    const SimulatedDisk disk;
    Gallery gallery(problem.rows.dim, problem.metric, kOnCpu);
    gallery.add(problem.rows.view());
    gallery.save(kPath);
    file_ = disk.visible().at(kPath);
    const Place place = records_of(file_).back().place;
    layout = file_.substr(place.payload, place.length);
  }
  void TearDown() override { set_log_level(level_); }

  [[nodiscard]] Result search_with(const std::string& forged) const {
    const SimulatedDisk disk(disk_with(forged));
    return open(kPath, OpenMode::read, kOnCpu).search(problem.queries.view());
  }

  [[nodiscard]] Image unsealed(const std::string& changed) const {
    return {
        {kPath, std::string(file_).replace(file_.size() - layout.size(), layout.size(), changed)}};
  }

  [[nodiscard]] Image disk_with(std::string forged) const {
    const auto* cache = reinterpret_cast<const std::byte*>(&forged[storage::kCodesAt]);
    const cpu::StoredForm form =
        cpu::StoredForm::of(problem.rows.dim,
                            reinterpret_cast<const std::byte*>(&layout[storage::kCodesAt]))
            .value();
    const std::vector<std::uint32_t> checksums = form.checksums(cache, core::Isa::kPortable);
    std::memcpy(&forged[storage::kCodesAt + form.cache_bytes()], checksums.data(),
                4 * checksums.size());
    std::vector<Record> records = records_of(file_);
    auto& [header, place] = records.back();
    header.payload_checksum = core::crc32c(0, forged.data(), storage::frame_of(forged, {}).size());
    header.checksum = header.checksum_at(place.header);
    Image image = unsealed(forged);
    std::memcpy(&image[kPath][place.header], &header, sizeof(header));
    const SimulatedDisk disk(image);
    const storage::NamedFile opened = storage::open_locked(kPath, os::FileSystem::Mode::kWrite);
    storage::CommitPoint point = storage::read_commit_points(opened, {}).newest().value();
    point.chain = 0;
    for (const Record& record : records) point.chain = record.header.chained_to(point.chain);
    for (const storage::Copy copy : {storage::Copy::kFirst, storage::Copy::kSecond})
      storage::write_commit_point(*opened.file, copy, point);
    return disk.visible();
  }

  static constexpr std::size_t kRows = 1100;
  const Problem problem = make_problem("gaussian", Metric::l2, {kRows, 5, 6}, 1);
  std::string layout;

 private:
  std::string file_;
  LogLevel level_ = log_level();
};

TEST_F(ForgedLayout, WhoseOrderLeavesOutARowIsPassedOver) {
  const auto starts_order = [&](std::size_t at) {
    std::vector<std::uint16_t> order(kRows);
    std::memcpy(order.data(), &layout[at], 2 * kRows);
    std::ranges::sort(order);
    return order.back() == kRows - 1 && std::ranges::adjacent_find(order) == order.end();
  };
  std::size_t at = 0;
  for (; !starts_order(at); at += 64) ASSERT_LT(at + 64 + 2 * kRows, layout.size());
  for (const char byte : {'\x01', '\xff'}) {
    const std::string forged = std::string(layout).replace(at, 2 * kRows, 2 * kRows, byte);
    EXPECT_TRUE(same_bits(search_with(forged), top(rank_all(problem), 10)));
  }
}

TEST_F(ForgedLayout, ThatFailsItsChecksumIsRebuilt) {
  for (const std::size_t at : {storage::kCodesAt + 100, layout.size() / 2, layout.size() - 128}) {
    std::string changed = layout;
    changed[at] ^= 1;
    const SimulatedDisk disk(unsealed(changed));
    EXPECT_TRUE(same_bits(open(kPath, OpenMode::read, kOnCpu).search(problem.queries.view()),
                          top(rank_all(problem), 10)));
    EXPECT_TRUE(refuses<FileError>([] { verify(kPath); }, {"cached codes", "checksum"}));
    open(kPath, OpenMode::write, kOnCpu).compact();
    EXPECT_EQ(verify(kPath).rows, kRows);
  }
}

// A search trusts such codes, so it may lose rows, but every hit is a row with its own score.
TEST_F(ForgedLayout, InventsNoHitAndLosesNoneUnlessVerifyRefusesIt) {
  const Answers ranking = rank_all(problem);
  std::size_t answered = 0;
  std::size_t refused = 0;
  for (std::size_t at = storage::kCodesAt; at + 8 <= layout.size(); at += 8 + at / 64 * 8) {
    for (const char byte : {'\0', '\x7f', '\xff'}) {
      SCOPED_TRACE("byte " + std::to_string(at));
      const std::string forged = std::string(layout).replace(at, 8, 8, byte);
      const SimulatedDisk disk(disk_with(forged));
      if (tn_verify(kPath, nullptr, nullptr) == TN_OK) {
        ASSERT_TRUE(same_bits(search_with(forged), top(ranking, 10)));
        continue;
      }
      ASSERT_TRUE(holds(tn_last_error(), {"cached codes"}));
      ++refused;
      try {
        const Answers found = answers(search_with(forged));
        for (std::size_t query = 0; query < found.size(); ++query) {
          auto next = ranking[query].begin();
          for (const Entry& hit : found[query]) {
            next = std::find(next, ranking[query].end(), hit);
            ASSERT_TRUE(next != ranking[query].end()) << hit;
            ++next;
          }
        }
        ++answered;
      } catch (const BackendError&) {
        continue;
      }
    }
  }
  EXPECT_GT(answered, 30U);
  EXPECT_GT(refused, 50U);
}

// Rows are checked before they are used, so one that was wiped unnoticed was not read.
TEST(CachedCodes, SpareASearchFromReadingTheRows) {
  const Table rows = gaussian(256, 16, 1);  // which fill a file's smallest segment
  constexpr std::int64_t kWanted = 77;
  for (const std::size_t rows_per_add : {256U, 1U}) {
    const SimulatedDisk written;
    Gallery writer = create(kPath, rows.dim, Metric::cosine, kOnCpu);
    for (std::size_t row = 0; row < rows.size(); row += rows_per_add) {
      writer.add(rows.view(row, rows_per_add));
    }
    writer.close();
    std::string file = written.visible().at(kPath);
    for (std::size_t row = 0, at = 0; row < rows.size(); ++row) {
      at = file.find(bytes_of(rows.row(row)), at);
      if (row != kWanted) file.replace(at, rows.dim * 4, rows.dim * 4, '\0');
    }
    const SimulatedDisk wiped({{kPath, file}});
    const Gallery gallery = open(kPath, OpenMode::read, kOnCpu);
    const Result found = gallery.search_range(rows.row(kWanted), 0.99F);
    EXPECT_EQ(found.ids(), Keys{kWanted});
    EXPECT_EQ(found.stats().rows_scanned, rows.size());
    EXPECT_TRUE(refuses<FileError>([&] { return gallery.search(rows.row(0)); }, {"damaged"}));
  }
}

}  // namespace
}  // namespace truenear::test

#include "gallery_checksums.hpp"

#include <algorithm>
#include <cstring>
#include <map>

#include "base/crc32c.hpp"
#include "storage/document_records.hpp"

namespace truenear::fuzz {
namespace {

using storage::kBlockBytes;
using storage::kLogStart;
using storage::Place;
using storage::RecordHeader;
using storage::RecordType;

constexpr size_t kFirstCommitPointBytes = 32;
constexpr size_t kVersionOffset = 8;
constexpr size_t kDimOffset = 16;
constexpr size_t kChainOffset = 16;

class Repair {
 public:
  explicit Repair(std::span<uint8_t> file) : file_(file) {}

  std::vector<Place> run(bool commit_all) {
    seal(0, kBlockBytes);
    const uint64_t log_end = repair_log();
    for (const uint64_t point : {kBlockBytes, 2 * kBlockBytes}) {
      if (commit_all) store(point, log_end);
      store(point + kChainOffset, chain_before_[load<uint64_t>(point)]);
      seal(point, is_first_version() ? kFirstCommitPointBytes : kCommitPointBytes);
    }
    return records_;
  }

 private:
  template <class Value>
  [[nodiscard]] Value load(uint64_t offset) const {
    Value value;
    std::memcpy(&value, &file_[offset], sizeof(value));
    return value;
  }

  template <class Value>
  void store(uint64_t offset, const Value& value) {
    std::memcpy(&file_[offset], &value, sizeof(value));
  }

  [[nodiscard]] uint32_t checksum(uint64_t offset, size_t bytes) const {
    return core::crc32c(0, file_.data() + offset, bytes);
  }

  [[nodiscard]] bool is_first_version() const { return load<uint32_t>(kVersionOffset) == 1; }

  void seal(uint64_t offset, size_t bytes) {
    store(offset + bytes - 4, checksum(offset, bytes - 4));
  }

  // Returns where the last record that fits ends. The header of one that does not fit is sealed
  // too, since its length is what the parser must not trust.
  uint64_t repair_log() {
    uint64_t offset = kLogStart;
    while (offset + sizeof(RecordHeader) <= file_.size()) {
      auto record = load<RecordHeader>(offset);
      const Place place{offset, offset + sizeof(record) + record.gap, record.length};
      const bool fits =
          place.payload <= file_.size() && place.length <= file_.size() - place.payload;
      if (fits) record.payload_checksum = repair_payload(record, place);
      record.checksum = record.checksum_at(offset);
      store(offset, record);
      if (!fits) break;
      records_.push_back(place);
      chain_before_[place.end()] = record.chained_to(chain_before_[offset]);
      offset = place.end();
    }
    return offset;
  }

  uint32_t repair_payload(const RecordHeader& record, const Place& place) {
    if (record.type == RecordType::kExtent) {
      extents_[record.segment] = place;
      return 0;
    }
    if (is_first_version() && record.type == RecordType::kRows)
      repair_first_rows(place, extents_[record.segment]);
    const std::string_view payload(reinterpret_cast<const char*>(file_.data()) + place.payload,
                                   place.length);
    if (!is_first_version()) repair_cells(record, place, payload);
    return checksum(place.payload,
                    storage::frame_of(payload, {.version = is_first_version() ? 1U : 2U}).size());
  }

  // The library's parser finds them. Those that were erased come back, as zeros.
  void repair_cells(const RecordHeader& record, const Place& place, std::string_view payload) {
    std::vector<storage::Cell> cells;
    try {
      if (record.type == RecordType::kDocuments) repair_documents(place, payload);
      if (record.type == RecordType::kEdits)
        cells = storage::decode_edits(payload, place.payload).labels.cells;
      if (record.type == RecordType::kRows) {
        const storage::RowRun run = storage::decode_rows(payload, place.payload);
        cells = run.labels.cells;
        for (size_t at = 0; at < run.size(); ++at) {
          cells.push_back(run.id_cells[at]);
          repair_vector(extents_[record.segment], run.first_row + at, run.id_cells[at].offset + 4);
        }
      }
    } catch (const storage::Malformed&) {
      return;
    }
    for (const storage::Cell& cell : cells) {
      if (cell.bytes == 0) continue;
      store(cell.offset, core::crc32c(core::crc32c(0, &cell.offset, sizeof(cell.offset)),
                                      file_.data() + cell.offset + 4, cell.bytes - 4));
    }
  }

  void repair_documents(const Place& place, std::string_view payload) {
    const std::string_view frame = storage::frame_of(payload, {});
    const storage::DocumentRecord record = storage::decode_documents({}, place, frame);
    const auto salt = load<uint32_t>(place.payload + 4);
    for (size_t index = 0; index < record.slots.size(); ++index) {
      for (const auto part : {core::DocumentPart::kShort, core::DocumentPart::kLong}) {
        const storage::Cell cell = record.shelf->cell(index, part);
        const auto start = static_cast<uint32_t>(cell.offset - place.payload - frame.size());
        if (cell.bytes != 0)
          store(cell.offset,
                core::crc32c(salt + start, file_.data() + cell.offset + 4, cell.bytes - 4));
      }
    }
  }

  void repair_vector(const Place& extent, uint64_t row, uint64_t checksum_at) {
    const uint64_t row_bytes = load<uint32_t>(kDimOffset) * sizeof(float);
    if (row_bytes == 0 || row >= extent.length / row_bytes) return;
    store(checksum_at, checksum(extent.payload + row * row_bytes, row_bytes));
  }

  void repair_first_rows(const Place& record, const Place& extent) {
    if (record.length < 8) return;
    const uint64_t first_row = load<uint32_t>(record.payload);
    const uint64_t count =
        std::min<uint64_t>(load<uint32_t>(record.payload + 4), (record.length - 8) / 4);
    for (uint64_t at = 0; at < count; ++at)
      repair_vector(extent, first_row + at, record.payload + 8 + 4 * at);
  }

  std::span<uint8_t> file_;
  std::vector<Place> records_;
  std::map<uint32_t, Place> extents_;
  std::map<uint64_t, uint32_t> chain_before_;
};

}  // namespace

std::vector<Place> repair_checksums(std::span<uint8_t> file, bool commit_all) {
  if (file.size() < kLogStart) return {};
  return Repair(file).run(commit_all);
}

}  // namespace truenear::fuzz

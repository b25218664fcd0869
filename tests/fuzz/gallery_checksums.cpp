#include "gallery_checksums.hpp"

#include <algorithm>
#include <cstring>
#include <map>

#include "base/crc32c.hpp"

namespace truenear::fuzz {
namespace {

using storage::kBlockBytes;
using storage::kLogStart;
using storage::Place;
using storage::RecordHeader;
using storage::RecordType;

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
      seal(point, kCommitPointBytes);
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
    if (record.type == RecordType::kRows) repair_rows(place, extents_[record.segment]);
    return checksum(place.payload, place.length);
  }

  void repair_rows(const Place& record, const Place& extent) {
    const uint64_t row_bytes = load<uint32_t>(kDimOffset) * sizeof(float);
    if (record.length < 8 || row_bytes == 0) return;
    const uint64_t first_row = load<uint32_t>(record.payload);
    const uint64_t count =
        std::min<uint64_t>(load<uint32_t>(record.payload + 4), (record.length - 8) / 4);
    for (uint64_t at = 0; at < count && first_row + at < extent.length / row_bytes; ++at) {
      const uint64_t vector = extent.payload + (first_row + at) * row_bytes;
      store(record.payload + 8 + 4 * at, checksum(vector, row_bytes));
    }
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

#include "storage/log_reader.hpp"

#include <algorithm>
#include <cstring>
#include <set>

#include "base/crc32c.hpp"
#include "storage/payload_reader.hpp"

namespace truenear::storage {
namespace {

// Logs of many small commits would otherwise cost two system calls for each.
constexpr size_t kWindowBytes = size_t{16} << 10;

class LogReader {
 public:
  LogReader(const NamedFile& file, const Header& header, uint64_t end, const OnDamage& on_damage)
      : file_(file), header_(header), end_(end), on_damage_(on_damage) {}

  Changes read(const LogTip& start) {
    changes_.tip = start;
    for (uint64_t offset = start.end; offset < end_;) {
      const std::optional<RecordHeader> record = record_at(offset);
      if (!record) {
        report(offset, "a record's header fails its checksum, or the record is cut short");
        while (offset < end_ && !record_at(offset)) offset += 8;
        continue;
      }
      const Place place{offset, offset + sizeof(RecordHeader) + record->gap, record->length};
      changes_.tip.add(*record, place);
      try {
        take(*record, place);
      } catch (const Malformed& malformed) {
        report(offset, malformed.cause);
      }
      offset = place.end();
    }
    std::ranges::sort(changes_.edits.removed);
    return std::move(changes_);
  }

 private:
  void report(uint64_t offset, const char* cause) const {
    try {
      file_.fail_damaged(offset, cause);
    } catch (const core::Failure& damage) {
      on_damage_(damage);
    }
  }

  // The range lies before end_, so it is no larger than the file. Valid until the next call.
  std::string_view bytes_at(uint64_t offset, size_t count) {
    if (offset < window_start_ || offset + count > window_start_ + window_.size()) {
      window_.resize(std::min<uint64_t>(std::max(count, kWindowBytes), end_ - offset));
      file_->read(offset, window_.data(), window_.size());
      window_start_ = offset;
    }
    return std::string_view(window_).substr(offset - window_start_, count);
  }

  std::optional<RecordHeader> record_at(uint64_t offset) {
    RecordHeader record;
    if (end_ - offset < sizeof(record)) return std::nullopt;
    std::memcpy(&record, bytes_at(offset, sizeof(record)).data(), sizeof(record));
    const uint64_t room = end_ - offset - sizeof(record);
    const bool fits = record.gap <= room && record.length <= room - record.gap;
    if (!fits || record.checksum != record.checksum_at(offset)) return std::nullopt;
    return record;
  }

  // Without its cells, which are large.
  std::string_view checked_frame(const RecordHeader& record, Place place) {
    const uint32_t frame_bytes =
        PayloadReader(bytes_at(place.payload, std::min<uint64_t>(place.length, sizeof(uint32_t))))
            .number();
    place.length = std::min<uint64_t>(place.length, frame_bytes);
    return checked_payload(record, place);
  }

  std::string_view checked_payload(const RecordHeader& record, const Place& place) {
    const std::string_view payload = bytes_at(place.payload, place.length);
    const std::string_view frame = frame_of(payload, header_);
    if (core::crc32c(0, frame.data(), frame.size()) != record.payload_checksum) {
      throw Malformed{"the record there fails its checksum"};
    }
    return payload;
  }

  void take(const RecordHeader& record, const Place& place) {
    const bool is_first_version = header_.version == 1;
    switch (record.type) {
      case RecordType::kExtent:
        return take_extent(record, place);
      case RecordType::kRows: {
        const std::string_view payload = checked_payload(record, place);
        return take_rows(record.segment, is_first_version ? decode_rows_v1(payload)
                                                          : decode_rows(payload, place.payload));
      }
      case RecordType::kEdits: {
        const std::string_view payload = checked_payload(record, place);
        return extend(changes_.edits, is_first_version ? decode_edits_v1(payload)
                                                       : decode_edits(payload, place.payload));
      }
      case RecordType::kTraits:
        if (is_first_version) break;
        changes_.traits = decode_traits(checked_payload(record, place));
        return;
      case RecordType::kDocuments:
        if (is_first_version) break;
        return changes_.documents.push_back(
            decode_documents(file_, place, checked_frame(record, place)));
      case RecordType::kCodes:
        if (place.payload % 64 != 0 || place.length < 64) {
          throw Malformed{"a record of codes has an impossible place or size"};
        }
        return changes_.segments[record.segment].codes.push_back({place, record.payload_checksum});
    }
    if ((record.flags & kSkippable) == 0) {
      core::fail(TN_ERROR_FILE, file_.path, " is from a newer version of truenear: the record at ",
                 "byte ", place.header, " has the type ", static_cast<int>(record.type), ", which ",
                 tn_version(), " does not know; upgrade truenear");
    }
    changes_.skipped.push_back({place, record.payload_checksum});
  }

  void take_extent(const RecordHeader& record, const Place& place) {
    const uint64_t capacity = place.length / header_.row_bytes();
    SegmentChanges& segment = changes_.segments[record.segment];
    if (segment.extent || !segment.runs.empty() || place.payload % 64 != 0 ||
        place.length % header_.row_bytes() != 0 || capacity == 0 ||
        capacity > core::largest_segment(header_.dim)) {
      throw Malformed{"a segment is declared twice, or has an impossible place or size"};
    }
    segment.extent = place;
  }

  void take_rows(uint32_t segment, RowRun run) {
    std::vector<RowRun>& runs = changes_.segments[segment].runs;
    if (runs.empty() || run.first_row > runs.back().end_row())
      return runs.push_back(std::move(run));
    if (run.first_row < runs.back().end_row()) throw Malformed{"a row is written twice"};
    extend(runs.back(), run);
  }

  const NamedFile& file_;
  const Header& header_;
  uint64_t end_;
  const OnDamage& on_damage_;
  std::string window_;
  uint64_t window_start_ = 0;
  Changes changes_;
};

}  // namespace

RowBits removed_rows(const core::Segment& segment) {
  RowBits bits{};
  std::ranges::transform(segment.live_mask(), bits.begin(), std::bit_not());
  const size_t last = segment.size() % core::kRowsPerWord;
  if (last != 0) bits[segment.size() / core::kRowsPerWord] &= core::row_bit(last) - 1;
  return bits;
}

std::optional<size_t> Unread::sound_frame_bytes(const Mapping& payload,
                                                const Header& header) const {
  const std::string_view frame =
      frame_of({reinterpret_cast<const char*>(payload.data()), place.length}, header);
  payload.read_ahead(0, frame.size());
  if (core::crc32c(0, frame.data(), frame.size()) != checksum) return std::nullopt;
  return frame.size();
}

std::span<const core::Slot> Changes::removed_from(uint32_t segment) const {
  const auto before = [&](uint32_t row) {
    return std::ranges::lower_bound(edits.removed, core::Slot{segment, row});
  };
  return {before(0), before(uint32_t{1} << core::Slot::kRowBits)};
}

bool Changes::removes(core::Slot slot) const {
  return std::ranges::binary_search(edits.removed, slot);
}

std::vector<Cell> Changes::damaged_cells() const {
  std::vector<Cell> damaged;
  std::set<core::Slot> relabelled;
  for (size_t index = edits.relabelled.size(); index-- > 0;) {
    const core::Slot slot = edits.relabelled[index];
    const Cell cell = edits.labels.cell(index);
    if (relabelled.insert(slot).second && !cell.is_sound && !removes(slot)) damaged.push_back(cell);
  }
  for (const auto& [number, segment] : segments) {
    for (const RowRun& run : segment.runs) {
      for (uint32_t index = 0; index < run.id_cells.size(); ++index) {
        const core::Slot slot{number, run.first_row + index};
        const Cell& id = run.id_cells[index];
        const Cell label = run.labels.cell(index);
        if ((id.is_sound && label.is_sound) || removes(slot)) continue;
        if (!id.is_sound) damaged.push_back(id);
        if (!label.is_sound && !relabelled.contains(slot)) damaged.push_back(label);
      }
    }
  }
  return damaged;
}

Changes read_log(const NamedFile& file, const Header& header, const LogTip& start, uint64_t end,
                 const OnDamage& on_damage) {
  return LogReader(file, header, end, on_damage).read(start);
}

}  // namespace truenear::storage

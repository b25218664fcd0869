#pragma once

#include <array>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "storage/document_records.hpp"
#include "storage/format.hpp"
#include "storage/records.hpp"

namespace truenear::storage {

// A bit for each row that a segment can have.
using RowBits = std::array<uint64_t, (size_t{1} << core::Slot::kRowBits) / core::kRowsPerWord>;

RowBits removed_rows(const core::Segment& segment);

// A payload that reading the log passes over.
struct Unread {
  Place place;
  uint32_t checksum = 0;

  // The size of the mapped payload's frame, if that passes its checksum.
  [[nodiscard]] std::optional<size_t> sound_frame_bytes(const Mapping& payload,
                                                        const Header& header) const;
};

struct SegmentChanges {
  std::optional<Place> extent;  // if the segment is new
  std::vector<RowRun> runs;     // more than one only around damage
  std::vector<Unread> codes;
};

// All that a stretch of the log says, however many commits it took.
struct Changes {
  std::map<uint32_t, SegmentChanges> segments;
  Edits edits;  // with the removed slots in order
  std::vector<DocumentRecord> documents;
  std::optional<Traits> traits;
  std::vector<Unread> skipped;  // records of later versions
  LogTip tip;

  [[nodiscard]] std::span<const core::Slot> removed_from(uint32_t segment) const;
  [[nodiscard]] bool removes(core::Slot slot) const;
  // The ids and labels that fail their checksums, though nothing here has made them obsolete.
  [[nodiscard]] std::vector<Cell> damaged_cells() const;
};

// Gets a message that says where the damage is. If it returns, reading goes on at the next record.
using OnDamage = std::function<void(const core::Failure& damage)>;
[[noreturn]] inline void throw_damage(const core::Failure& damage) { throw damage; }

// Reads the records from one commit point up to `end`, checking all but the Unread payloads, the
// cells and the vectors. Whether the changes fit the gallery is for the caller to check.
Changes read_log(const NamedFile& file, const Header& header, const LogTip& start, uint64_t end,
                 const OnDamage& on_damage);

}  // namespace truenear::storage

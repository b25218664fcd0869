#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "storage/format.hpp"
#include "storage/records.hpp"

namespace truenear::storage {

// A payload that reading the log passes over.
struct Unread {
  Place place;
  uint32_t checksum = 0;

  // Maps the payload if it passes its checksum.
  [[nodiscard]] std::unique_ptr<Mapping> map_if_sound(const File& file) const;
};

struct SegmentChanges {
  std::optional<Place> extent;  // if the segment is new
  std::vector<RowRun> runs;     // more than one only around damage
  std::vector<Unread> codes;
};

// All that a stretch of the log says, however many commits it took.
struct Changes {
  std::map<uint32_t, SegmentChanges> segments;
  Edits edits;
  std::vector<Unread> skipped;  // records of later versions
  uint32_t chain = 0;
};

// Gets a message that says where the damage is. If it returns, reading goes on at the next record.
using OnDamage = std::function<void(const core::Failure& damage)>;

// Reads the records from one commit point up to `end`, checking all but the Unread payloads and the
// vectors. Whether the changes fit the gallery is for the caller to check.
Changes read_log(const NamedFile& file, const Header& header, const CommitPoint& start,
                 uint64_t end, const OnDamage& on_damage);

}  // namespace truenear::storage

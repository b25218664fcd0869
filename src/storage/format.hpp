// The fixed parts of a gallery file. docs/file-format.md specifies them.
#pragma once

#include <truenear/truenear.h>

#include <bit>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/elements.hpp"
#include "base/failure.hpp"
#include "base/os/file_system.hpp"

namespace truenear::storage {

using os::File;
using os::file_system;
using os::FileSystem;
using os::Mapping;
using os::Mark;

// Rows are used where they are mapped, so they could not be converted.
static_assert(std::endian::native == std::endian::little, "gallery files are little-endian");

inline constexpr uint32_t kFormatVersion = 2;
inline constexpr uint64_t kBlockBytes = 4096;
inline constexpr uint64_t kLogStart = 3 * kBlockBytes;

// A file and the name by which messages call it.
struct NamedFile {
  std::shared_ptr<File> file;
  std::string path;

  File* operator->() const { return file.get(); }

  template <class... Parts>
  [[noreturn]] void fail_damaged(uint64_t offset, const Parts&... parts) const {
    core::fail(TN_ERROR_FILE, path, " is damaged at byte ", offset, ": ", parts...);
  }
};

// `path` is resolved already.
NamedFile open_for_reading(const std::string& path);
// Takes the writer's lock. The file is null if there is none at the path.
NamedFile open_locked(const std::string& path, FileSystem::Mode mode);

// What a gallery has beside its rows, and may come to have later.
struct Traits {
  std::optional<std::string> model;
  std::optional<float> threshold;

  bool operator==(const Traits&) const = default;
};

struct Header : core::RowFormat {
  uint32_t version = kFormatVersion;
  Traits first_traits = {};  // version 1 has its model here, and no record of traits

  bool operator==(const Header&) const = default;
  [[nodiscard]] const core::RowFormat& format() const { return *this; }
};

Header read_header(const NamedFile& file);
// Also fills the blocks of the commit points, so that writing those never needs more room.
void write_header(File& file, const Header& header);

// A whole state of the gallery: the log up to `end`.
struct CommitPoint {
  uint64_t end = kLogStart;
  uint64_t next_id = 0;
  uint32_t chain = 0;  // the checksum of all record headers
  tn_key_kind id_kind = TN_KEYS_NONE;
  tn_key_kind label_kind = TN_KEYS_NONE;
  uint64_t erased_end = kLogStart;  // what the records before this removed is wiped

  bool operator==(const CommitPoint&) const = default;
};

// The file holds two copies, written one after the other, so that one is whole at any moment.
enum class Copy { kFirst, kSecond };

struct CommitPoints {
  std::optional<CommitPoint> first;  // nothing if it is torn or damaged
  std::optional<CommitPoint> second;

  [[nodiscard]] const std::optional<CommitPoint>& newest() const {
    return !first || (second && second->end > first->end) ? second : first;
  }
  bool operator==(const CommitPoints&) const = default;
};

// The writer marks this number while it may yet undo what the first copy says. A reader marks the
// end of the state that it holds, and kLogStart while it finds out which that is.
inline constexpr uint64_t kCommitting = 0;

std::optional<CommitPoint> read_commit_point(const NamedFile& file, const Header& header,
                                             Copy copy);
CommitPoints read_commit_points(const NamedFile& file, const Header& header);
// For a reader: the same, without a commit that may yet be undone.
CommitPoints read_settled_points(const NamedFile& file, const Header& header);
// The newest one; fails if there is none, or if the file ends before it does.
CommitPoint require_commit_point(const NamedFile& file, const CommitPoints& points);
void write_commit_point(File& file, Copy copy, const CommitPoint& point);

enum class RecordType : uint16_t {
  kExtent = 1,
  kRows = 2,
  kEdits = 3,
  kCodes = 4,
  kTraits = 5,
  kDocuments = 6
};
inline constexpr uint16_t kSkippable = 1;

struct RecordHeader {
  RecordType type{};
  uint16_t flags = 0;
  uint32_t segment = 0;
  uint64_t length = 0;  // of the payload
  uint32_t gap = 0;     // between the header and the payload
  uint32_t payload_checksum = 0;
  uint32_t nonce = 0;  // random, so that two histories never have the same records
  uint32_t checksum = 0;

  // It covers the offset too, so that a record's bytes are a record in one place only.
  [[nodiscard]] uint32_t checksum_at(uint64_t offset) const;
  [[nodiscard]] uint32_t chained_to(uint32_t chain) const;
  bool operator==(const RecordHeader&) const = default;
};
static_assert(sizeof(RecordHeader) == 32);

// Where a record lies.
struct Place {
  uint64_t header = 0;
  uint64_t payload = 0;
  uint64_t length = 0;

  // For a payload that will be mapped.
  static Place aligned(uint64_t header, uint64_t length);
  [[nodiscard]] uint64_t end() const { return (payload + length + 7) / 8 * 8; }
};

// What is known of a log from its records' headers alone.
struct LogTip {
  uint64_t end = kLogStart;
  uint32_t chain = 0;
  uint64_t last_record_at = 0;
  RecordHeader last_record = {};
  uint64_t last_edits_at = 0;
  uint64_t edit_bytes = 0;  // of the records that a snapshot would not need

  void add(const RecordHeader& record, const Place& place);
};

// Overwrites with zeros.
void wipe(File& file, uint64_t offset, uint64_t bytes);

}  // namespace truenear::storage

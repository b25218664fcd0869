#include "storage/format.hpp"

#include <array>
#include <cstddef>
#include <cstring>
#include <utility>

#include "base/crc32c.hpp"
#include "base/file_failure.hpp"
#include "base/metric.hpp"
#include "base/sizes.hpp"
#include "gallery/keys.hpp"

namespace truenear::storage {
namespace {

// The first byte is not text, and the last four show a transfer that converted line endings.
constexpr std::array<char, 8> kMagic{'\x89', 'T', 'N', 'G', '\r', '\n', '\x1a', '\n'};
constexpr uint32_t kNoModel = UINT32_MAX;

struct HeaderBlock {
  std::array<char, 8> magic;
  uint32_t version;
  uint32_t element_type;  // one more than its tn_dtype
  uint32_t dim;
  uint32_t metric;
  uint32_t model_length;
  std::array<char, 4064> model;
  uint32_t checksum;
};
static_assert(sizeof(HeaderBlock) == kBlockBytes && TN_MAX_MODEL_BYTES <= 4064);

struct StoredPoint {
  uint64_t end;
  uint64_t next_id;
  uint32_t chain;
  uint32_t id_kind;
  uint32_t label_kind;
  uint32_t first_checksum;  // version 1 ends here, and later ones have 0
  uint64_t erased_end;
  uint32_t reserved;
  uint32_t checksum;
};

template <class Block>
uint32_t checksum_of(const Block& block, uint32_t seed = 0) {
  return core::crc32c(seed, &block, offsetof(Block, checksum));
}

uint64_t offset_of(Copy copy) { return copy == Copy::kFirst ? kBlockBytes : 2 * kBlockBytes; }

}  // namespace

NamedFile open_for_reading(const std::string& path) {
  NamedFile opened{file_system().open(path, FileSystem::Mode::kRead), path};
  if (!opened.file) core::fail_file(ENOENT, "cannot open ", path, ": there is no such file");
  return opened;
}

NamedFile open_locked(const std::string& path, FileSystem::Mode mode) {
  // A writer may replace the file between our opening and our locking it.
  for (int attempt = 0; attempt < 100; ++attempt) {
    NamedFile opened{file_system().open(path, mode), path};
    if (!opened.file) return opened;
    const bool is_locked = opened->try_lock(path);
    if (!opened->is_at(path)) continue;
    if (is_locked) return opened;
    break;
  }
  core::fail_file(EWOULDBLOCK, path,
                  " is locked by another writer, and a gallery has one at a time; ",
                  "close that one first, or open the file for reading. Writers that all have the ",
                  "mode \"a\" take turns");
}

Header read_header(const NamedFile& file) {
  const uint64_t size = file->size();
  HeaderBlock block{};
  file->read(0, &block, std::min<uint64_t>(size, sizeof(block)));
  if (block.magic != kMagic) {
    core::fail(TN_ERROR_FILE, file.path, " is not a truenear gallery, or is damaged at byte 0: ",
               size == 0 ? "it is empty" : "it does not start as one");
  }
  if (size < kLogStart) file.fail_damaged(size, "the file is cut short in its header");
  if (block.checksum != checksum_of(block)) file.fail_damaged(0, "the header fails its checksum");
  if (block.version > kFormatVersion || block.element_type > core::kElementTypes.size()) {
    core::fail(TN_ERROR_FILE, file.path, " is from a newer version of truenear: it has format ",
               block.version, " and element type ", block.element_type, ", and ", tn_version(),
               " reads format ", kFormatVersion, " with types up to ", core::kElementTypes.size(),
               "; upgrade truenear");
  }
  const bool has_model = block.model_length != kNoModel;
  const std::string_view model(block.model.data(), strnlen(block.model.data(), TN_MAX_MODEL_BYTES));
  const core::RowFormat format{block.dim, static_cast<tn_metric>(block.metric),
                               static_cast<tn_dtype>(block.element_type) - 1};
  if (block.version == 0 || block.element_type == 0 || block.dim == 0 || block.dim > TN_MAX_DIM ||
      !core::is_metric(format.metric) ||
      core::is_for_bits(format.metric) != (format.dtype == TN_DTYPE_BIT) ||
      (block.version == 1 && format.dtype != TN_DTYPE_FLOAT32) ||
      (has_model && (block.model_length != model.size() || !core::is_utf8(model)))) {
    file.fail_damaged(0, "the header holds an impossible value");
  }
  return {format,
          block.version,
          {.model = has_model ? std::optional<std::string>(model) : std::nullopt}};
}

void write_header(File& file, const Header& header) {
  HeaderBlock block{.magic = kMagic,
                    .version = kFormatVersion,
                    .element_type = static_cast<uint32_t>(header.dtype) + 1,
                    .dim = static_cast<uint32_t>(header.dim),
                    .metric = static_cast<uint32_t>(header.metric),
                    .model_length = kNoModel};
  block.checksum = checksum_of(block);
  std::vector<std::byte> bytes(kLogStart);
  std::memcpy(bytes.data(), &block, sizeof(block));
  file.write(0, bytes.data(), bytes.size());
}

std::optional<CommitPoint> read_commit_point(const NamedFile& file, const Header& header,
                                             Copy copy) {
  StoredPoint stored{};
  file->read(offset_of(copy), &stored, sizeof(stored));
  if (header.version == 1) stored.erased_end = kLogStart;
  const bool passes =
      header.version == 1
          ? stored.first_checksum == core::crc32c(0, &stored, offsetof(StoredPoint, first_checksum))
          : stored.checksum == checksum_of(stored);
  if (!passes || stored.erased_end < kLogStart || stored.erased_end > stored.end ||
      stored.next_id > uint64_t{1} << 63U || stored.id_kind > TN_KEYS_STRING ||
      stored.label_kind > TN_KEYS_STRING) {
    return std::nullopt;
  }
  return CommitPoint{stored.end,
                     stored.next_id,
                     stored.chain,
                     static_cast<tn_key_kind>(stored.id_kind),
                     static_cast<tn_key_kind>(stored.label_kind),
                     stored.erased_end};
}

CommitPoints read_commit_points(const NamedFile& file, const Header& header) {
  // A busy writer could be in the middle of each copy just as it is read.
  CommitPoints points;
  for (int attempt = 0; attempt < 8 && !points.newest(); ++attempt) {
    points = {read_commit_point(file, header, Copy::kFirst),
              read_commit_point(file, header, Copy::kSecond)};
  }
  return points;
}

CommitPoints read_settled_points(const NamedFile& file, const Header& header) {
  for (CommitPoints points = read_commit_points(file, header);;) {
    if (points.first == points.second) return points;
    if (points.second && file->first_mark(kCommitting, kLogStart) == kCommitting)
      return {points.second, points.second};
    // Either the writer died between the copies, or it has finished since they were read.
    const CommitPoints earlier = std::exchange(points, read_commit_points(file, header));
    if (points == earlier) return points;
  }
}

CommitPoint require_commit_point(const NamedFile& file, const CommitPoints& points) {
  if (!points.newest()) file.fail_damaged(kBlockBytes, "both commit points fail their checksums");
  const uint64_t size = file->size();
  if (size < points.newest()->end) {
    file.fail_damaged(size, "the file is cut short; its last commit ends at byte ",
                      points.newest()->end);
  }
  return *points.newest();
}

void write_commit_point(File& file, Copy copy, const CommitPoint& point) {
  StoredPoint stored{.end = point.end,
                     .next_id = point.next_id,
                     .chain = point.chain,
                     .id_kind = static_cast<uint32_t>(point.id_kind),
                     .label_kind = static_cast<uint32_t>(point.label_kind),
                     .erased_end = point.erased_end};
  stored.checksum = checksum_of(stored);
  file.write(offset_of(copy), &stored, sizeof(stored));
}

uint32_t RecordHeader::checksum_at(uint64_t offset) const {
  return checksum_of(*this, core::crc32c(0, &offset, sizeof(offset)));
}

// Without the header's own checksum: the CRC of a message that ends in its CRC ignores the message.
uint32_t RecordHeader::chained_to(uint32_t chain) const { return checksum_of(*this, chain); }

// A large payload starts on a huge page, so that the system can map it with those.
Place Place::aligned(uint64_t header, uint64_t length) {
  constexpr uint64_t kHugePage = uint64_t{2} << 20;
  const uint64_t alignment = length >= 4 * kHugePage ? kHugePage : 64;
  return {header, core::round_up(header + sizeof(RecordHeader), alignment), length};
}

void LogTip::add(const RecordHeader& record, const Place& place) {
  end = place.end();
  chain = record.chained_to(chain);
  last_record_at = place.header;
  last_record = record;
  if (record.type == RecordType::kEdits) last_edits_at = place.header;
  if (record.type == RecordType::kEdits || record.type == RecordType::kTraits)
    edit_bytes += place.end() - place.header;
}

void wipe(File& file, uint64_t offset, uint64_t bytes) {
  static constinit std::array<std::byte, size_t{1} << 16> zeros{};
  for (uint64_t done = 0; done < bytes; done += zeros.size())
    file.write(offset + done, zeros.data(), std::min<uint64_t>(zeros.size(), bytes - done));
}

}  // namespace truenear::storage

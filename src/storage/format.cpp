#include "storage/format.hpp"

#include <array>
#include <cstddef>
#include <cstring>

#include "base/crc32c.hpp"
#include "base/sizes.hpp"
#include "gallery/keys.hpp"

namespace truenear::storage {
namespace {

// The first byte is not text, and the last four show a transfer that converted line endings.
constexpr std::array<char, 8> kMagic{'\x89', 'T', 'N', 'G', '\r', '\n', '\x1a', '\n'};
constexpr uint32_t kFloat32 = 1;
constexpr uint32_t kNoModel = UINT32_MAX;

struct HeaderBlock {
  std::array<char, 8> magic;
  uint32_t version;
  uint32_t element_type;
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
  uint32_t checksum;
};

template <class Block>
uint32_t checksum_of(const Block& block, uint32_t seed = 0) {
  return core::crc32c(seed, &block, offsetof(Block, checksum));
}

uint64_t offset_of(Copy copy) { return copy == Copy::kFirst ? kBlockBytes : 2 * kBlockBytes; }

std::optional<CommitPoint> read_commit_point(const NamedFile& file, Copy copy) {
  StoredPoint stored{};
  file->read(offset_of(copy), &stored, sizeof(stored));
  if (stored.checksum != checksum_of(stored) || stored.end < kLogStart ||
      stored.next_id > uint64_t{1} << 63U || stored.id_kind > TN_KEYS_STRING ||
      stored.label_kind > TN_KEYS_STRING) {
    return std::nullopt;
  }
  return CommitPoint{stored.end, stored.next_id, stored.chain,
                     static_cast<tn_key_kind>(stored.id_kind),
                     static_cast<tn_key_kind>(stored.label_kind)};
}

}  // namespace

NamedFile open_for_reading(const std::string& path) {
  NamedFile opened{file_system().open(path, FileSystem::Mode::kRead), path};
  if (!opened.file) core::fail(TN_ERROR_FILE, "cannot open ", path, ": there is no such file");
  return opened;
}

NamedFile open_locked(const std::string& path, FileSystem::Mode mode) {
  // A writer may replace the file between our opening and our locking it.
  for (int attempt = 0; attempt < 100; ++attempt) {
    NamedFile opened{file_system().open(path, mode), path};
    if (!opened.file) return opened;
    if (!opened->try_lock()) break;
    if (opened->is_at(path)) return opened;
  }
  core::fail(TN_ERROR_FILE, path, " is locked by another writer, and a gallery has one at a time; ",
             "close that one first, or open the file for reading");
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
  if (block.version > kFormatVersion || block.element_type > kFloat32) {
    core::fail(TN_ERROR_FILE, file.path, " is from a newer version of truenear: it has format ",
               block.version, " and element type ", block.element_type, ", and ", tn_version(),
               " reads format ", kFormatVersion, " with float32 rows; upgrade truenear");
  }
  const bool has_model = block.model_length != kNoModel;
  const std::string_view model(block.model.data(), strnlen(block.model.data(), TN_MAX_MODEL_BYTES));
  if (block.version == 0 || block.element_type == 0 || block.dim == 0 || block.dim > TN_MAX_DIM ||
      block.metric > TN_METRIC_L2SQ ||
      (has_model && (block.model_length != model.size() || !core::is_utf8(model)))) {
    file.fail_damaged(0, "the header holds an impossible value");
  }
  return {block.dim, static_cast<tn_metric>(block.metric),
          has_model ? std::optional<std::string>(model) : std::nullopt};
}

void write_header(File& file, const Header& header) {
  HeaderBlock block{.magic = kMagic,
                    .version = kFormatVersion,
                    .element_type = kFloat32,
                    .dim = static_cast<uint32_t>(header.dim),
                    .metric = static_cast<uint32_t>(header.metric),
                    .model_length = kNoModel};
  if (header.model) {
    block.model_length =
        static_cast<uint32_t>(header.model->copy(block.model.data(), TN_MAX_MODEL_BYTES));
  }
  block.checksum = checksum_of(block);
  std::vector<std::byte> bytes(kLogStart);
  std::memcpy(bytes.data(), &block, sizeof(block));
  file.write(0, bytes.data(), bytes.size());
}

CommitPoints read_commit_points(const NamedFile& file) {
  // A busy writer could be in the middle of each copy just as it is read.
  CommitPoints points;
  for (int attempt = 0; attempt < 8 && !points.newest(); ++attempt) {
    points = {read_commit_point(file, Copy::kFirst), read_commit_point(file, Copy::kSecond)};
  }
  return points;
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
  StoredPoint stored{point.end,
                     point.next_id,
                     point.chain,
                     static_cast<uint32_t>(point.id_kind),
                     static_cast<uint32_t>(point.label_kind),
                     0};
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

}  // namespace truenear::storage

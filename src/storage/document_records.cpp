#include "storage/document_records.hpp"

#include <algorithm>
#include <random>

#include "base/bytes.hpp"
#include "base/crc32c.hpp"
#include "storage/payload_reader.hpp"

namespace truenear::storage {
namespace {

using core::DocumentPart;

constexpr size_t kChecksumBytes = sizeof(uint32_t);
// A read that starts this near to the last one's end is taken for part of a run.
constexpr size_t kMostSkippedBytes = size_t{4} << 10;
constexpr size_t kMostWindowBytes = size_t{128} << 10;

// The salt differs between records, so a handle from a transaction that was undone never takes a
// later document in the same place for its own.
uint32_t checksum_of(uint32_t salt, uint32_t start, std::string_view body) {
  return core::crc32c(salt + start, body.data(), body.size());
}

uint32_t narrow(size_t count) { return static_cast<uint32_t>(count); }

}  // namespace

Cell FileShelf::cell(size_t index, DocumentPart part) const {
  const size_t place = index + (part == DocumentPart::kLong ? ends_.size() / 2 : 0);
  const uint32_t first = place != 0 ? ends_[place - 1] : 0;
  return {start_ + first, ends_[place] - first};
}

std::optional<uint32_t> FileShelf::number_at(uint64_t offset) const {
  uint32_t number = 0;
  if (file_->size() < offset + sizeof(number)) return std::nullopt;
  file_->read(offset, &number, sizeof(number));
  return number;
}

bool FileShelf::is_in_file() const { return number_at(payload_ + sizeof(uint32_t)) == salt_; }

bool FileShelf::bring_in(size_t first, size_t end, Window& window) const {
  const size_t held_end = window.start + window.bytes.size();
  const bool is_later = window.shelf == this && first >= window.start;
  if (is_later && end <= held_end) return true;
  if (is_later && first <= held_end + kMostSkippedBytes) {
    const size_t short_end = ends_[ends_.size() / 2 - 1];
    const size_t ahead = std::min(2 * window.bytes.size(), kMostWindowBytes);
    end = std::clamp<size_t>(first + ahead, end, first < short_end ? short_end : ends_.back());
  }
  window.shelf = nullptr;
  window.bytes.resize(end - first);
  try {
    file_->read(start_ + first, window.bytes.data(), window.bytes.size());
  } catch (const core::Failure&) {
    if (file_->size() >= start_ + end) throw;
    return false;
  }
  window.shelf = this;
  window.start = first;
  return true;
}

std::optional<std::string_view> FileShelf::read(size_t index, DocumentPart part, Window& window,
                                                IfErased if_erased) const {
  const Cell wanted = cell(index, part);
  if (wanted.bytes == 0) return std::string_view();
  const size_t first = wanted.offset - start_;
  if (bring_in(first, first + wanted.bytes, window)) {
    PayloadReader bytes(std::string_view(window.bytes).substr(first - window.start, wanted.bytes));
    const uint32_t checksum = bytes.number();
    if (checksum == checksum_of(salt_, narrow(first), bytes.rest())) return bytes.rest();
  }
  // A wipe starts with the checksum.
  if (if_erased == IfErased::kNothing && (number_at(wanted.offset) == 0 || !is_in_file()))
    return std::nullopt;
  file_.fail_damaged(wanted.offset, "the metadata there fails its checksum");
}

DocumentRecord write_documents(const NamedFile& file, uint64_t offset,
                               const core::DocumentBatch& batch, std::span<const core::Slot> slots,
                               std::span<const size_t> chosen) {
  const uint32_t salt = std::random_device()();
  std::string bytes(sizeof(uint32_t), '\0');
  core::append_bytes(bytes, salt);
  core::append_bytes(bytes, narrow(chosen.size()));
  for (const size_t index : chosen) core::append_bytes(bytes, slots[index]);
  std::string cells;
  for (const auto part : {&core::DocumentParts::short_part, &core::DocumentParts::long_part}) {
    for (const size_t index : chosen) {
      const std::string_view body = batch[index].*part;
      if (!body.empty()) core::append_bytes(cells, checksum_of(salt, narrow(cells.size()), body));
      core::append_bytes(bytes, narrow(cells.append(body).size()));
    }
  }
  for (const auto& [name, types] : batch.schema().columns()) {
    core::append_bytes(bytes, types);
    core::append_bytes(bytes, narrow(name.size()));
    bytes.append(name);
  }
  if (bytes.size() > UINT32_MAX) core::fail_input("the names of the columns take over 4 GiB");
  const uint32_t frame_bytes = narrow(bytes.size());
  std::memcpy(bytes.data(), &frame_bytes, sizeof(frame_bytes));

  DocumentRecord record = decode_documents(
      file, {offset, offset + sizeof(RecordHeader), bytes.size() + cells.size()}, bytes);
  record.checksum = core::crc32c(0, bytes.data(), bytes.size());
  bytes.append(cells);
  file->write(record.place.payload, bytes.data(), bytes.size());
  return record;
}

DocumentRecord decode_documents(const NamedFile& file, const Place& place, std::string_view frame) {
  PayloadReader reader(frame);
  reader.number();
  const uint32_t salt = reader.number();
  DocumentRecord record{.place = place, .slots = reader.counted<core::Slot>()};
  std::vector<uint32_t> ends = reader.values<uint32_t>(2 * record.slots.size());
  uint32_t start = 0;
  for (const uint32_t end : ends) {
    if (end != start && end <= size_t{start} + kChecksumBytes)
      throw Malformed{"a cell of metadata has an impossible size"};
    start = end;
  }
  if (frame.size() + start != place.length)
    throw Malformed{"the record is not as long as its contents"};
  while (!reader.rest().empty()) {
    const core::Types types = reader.number();
    const std::string_view name = reader.take(reader.number());
    if (types == 0 || !core::go_together(types) || !core::is_utf8(name) ||
        name.find('\0') != std::string_view::npos) {
      throw Malformed{"a column has an impossible name or type"};
    }
    record.columns.put(name, types);
  }
  record.shelf = std::make_shared<FileShelf>(file, place.payload, place.payload + frame.size(),
                                             salt, std::move(ends));
  return record;
}

}  // namespace truenear::storage

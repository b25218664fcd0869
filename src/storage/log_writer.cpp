#include "storage/log_writer.hpp"

#include <cstring>
#include <random>

#include "base/crc32c.hpp"

namespace truenear::storage {

LogWriter::LogWriter(File& file, const LogTip& start)
    : file_(file), tip_(start), nonce_(std::random_device()()) {}

RecordHeader LogWriter::seal(RecordHeader header, size_t segment, const Place& place) {
  header.segment = static_cast<uint32_t>(segment);
  header.length = place.length;
  header.gap = static_cast<uint32_t>(place.payload - place.header - sizeof(header));
  header.nonce = nonce_;
  header.checksum = header.checksum_at(place.header);
  tip_.add(header, place);
  return header;
}

// For a record whose payload is in the file already, or comes later.
void LogWriter::write_header(const RecordHeader& unsealed, size_t segment, const Place& place) {
  const RecordHeader header = seal(unsealed, segment, place);
  file_.write(place.header, &header, sizeof(header));
}

void LogWriter::extent(size_t segment, const Place& place) {
  write_header({.type = RecordType::kExtent}, segment, place);
}

void LogWriter::rows(size_t segment, const RowRun& run) {
  record(RecordType::kRows, segment, encode(run, next_payload()));
}

void LogWriter::edits(const Edits& edits) {
  record(RecordType::kEdits, 0, encode(edits, next_payload()));
}

void LogWriter::traits(const Traits& traits) { record(RecordType::kTraits, 0, encode(traits)); }

void LogWriter::record(RecordType type, size_t segment, std::string_view payload) {
  const Place place{tip_.end, next_payload(), payload.size()};
  const std::string_view frame = frame_of(payload, {});
  const RecordHeader header =
      seal({.type = type, .payload_checksum = core::crc32c(0, frame.data(), frame.size())}, segment,
           place);
  std::string bytes(place.end() - place.header, '\0');
  std::memcpy(bytes.data(), &header, sizeof(header));
  payload.copy(bytes.data() + sizeof(header), payload.size());
  file_.write(place.header, bytes.data(), bytes.size());
}

void LogWriter::codes(size_t segment, const Unread& payload) {
  write_header(
      {.type = RecordType::kCodes, .flags = kSkippable, .payload_checksum = payload.checksum},
      segment, payload.place);
}

void LogWriter::documents(const DocumentRecord& record) {
  write_header({.type = RecordType::kDocuments, .payload_checksum = record.checksum}, 0,
               record.place);
}

}  // namespace truenear::storage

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

void LogWriter::extent(size_t segment, const Place& place) {
  const RecordHeader header = seal({.type = RecordType::kExtent}, segment, place);
  file_.write(place.header, &header, sizeof(header));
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
  const RecordHeader header =
      seal({.type = RecordType::kCodes, .flags = kSkippable, .payload_checksum = payload.checksum},
           segment, payload.place);
  file_.write(payload.place.header, &header, sizeof(header));
}

void LogWriter::documents(const DocumentRecord& record) {
  const RecordHeader header =
      seal({.type = RecordType::kDocuments, .payload_checksum = record.checksum}, 0, record.place);
  file_.write(record.place.header, &header, sizeof(header));
}

}  // namespace truenear::storage

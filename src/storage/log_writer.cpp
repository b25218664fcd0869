#include "storage/log_writer.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <span>
#include <vector>

#include "base/crc32c.hpp"

namespace truenear::storage {

RecordHeader LogWriter::seal(RecordType type, size_t segment, const Place& place,
                             uint32_t payload_checksum) {
  RecordHeader header{.type = type,
                      .flags = type == RecordType::kCodes ? kSkippable : uint16_t{0},
                      .segment = static_cast<uint32_t>(segment),
                      .length = place.length,
                      .gap = static_cast<uint32_t>(place.payload - place.header - sizeof(header)),
                      .payload_checksum = payload_checksum};
  header.checksum = header.checksum_at(place.header);
  point_.chain = header.chained_to(point_.chain);
  point_.end = place.end();
  return header;
}

void LogWriter::extent(size_t segment, const Place& place) {
  const RecordHeader header = seal(RecordType::kExtent, segment, place, 0);
  file_.write(place.header, &header, sizeof(header));
}

void LogWriter::record(RecordType type, size_t segment, std::string_view payload) {
  const Place place{point_.end, point_.end + sizeof(RecordHeader), payload.size()};
  const RecordHeader header =
      seal(type, segment, place, core::crc32c(0, payload.data(), payload.size()));
  std::string bytes(place.end() - place.header, '\0');
  std::memcpy(bytes.data(), &header, sizeof(header));
  payload.copy(bytes.data() + sizeof(header), payload.size());
  file_.write(place.header, bytes.data(), bytes.size());
}

void LogWriter::codes(size_t segment, const core::Session& session, const tn_segment* handle) {
  std::array<char, kCodeFormatBytes> format{};
  session.cache_format().copy(format.data(), format.size());
  const tn_segment_info info = session.info_of(handle);
  const std::span cache(static_cast<const std::byte*>(info.cache), info.cache_size);
  const Place place = Place::aligned(point_.end, format.size() + cache.size());
  const uint32_t checksum =
      core::crc32c(core::crc32c(0, format.data(), format.size()), cache.data(), cache.size());
  const RecordHeader header = seal(RecordType::kCodes, segment, place, checksum);
  file_.write(place.header, &header, sizeof(header));
  // The first write takes in the cache's start, so that the system sees whole aligned pages.
  std::vector<std::byte> start(std::min<size_t>(place.length, size_t{2} << 20));
  const size_t taken = start.size() - format.size();
  std::memcpy(start.data(), format.data(), format.size());
  std::copy_n(cache.begin(), taken, start.begin() + kCodeFormatBytes);
  file_.write(place.payload, start.data(), start.size());
  if (taken != cache.size()) {
    file_.write(place.payload + start.size(), cache.data() + taken, cache.size() - taken);
  }
  const uint64_t zeros = 0;
  const uint64_t payload_end = place.payload + place.length;
  if (payload_end != place.end()) file_.write(payload_end, &zeros, place.end() - payload_end);
}

}  // namespace truenear::storage

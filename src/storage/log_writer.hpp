#pragma once

#include <string_view>

#include "registry/session.hpp"
#include "storage/format.hpp"

namespace truenear::storage {

// Appends records after a commit point. They count only once point() has been published.
class LogWriter {
 public:
  LogWriter(File& file, const CommitPoint& start) : file_(file), point_(start) {}

  [[nodiscard]] CommitPoint& point() { return point_; }

  // The room for a segment's vectors, which are written apart. It must start at the log's end.
  void extent(size_t segment, const Place& place);
  void record(RecordType type, size_t segment, std::string_view payload);
  // The back end's cache for the first rows of a segment.
  void codes(size_t segment, const core::Session& session, const tn_segment* handle);

 private:
  RecordHeader seal(RecordType type, size_t segment, const Place& place, uint32_t payload_checksum);

  File& file_;
  CommitPoint point_;
};

}  // namespace truenear::storage

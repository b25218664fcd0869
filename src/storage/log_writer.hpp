#pragma once

#include <string_view>

#include "storage/log_reader.hpp"

namespace truenear::storage {

// Appends records to a log. They count only once a commit point names its new end.
class LogWriter {
 public:
  LogWriter(File& file, const LogTip& start);

  [[nodiscard]] const LogTip& tip() const { return tip_; }

  // The room for a segment's vectors, which are written apart. It must start at the log's end.
  void extent(size_t segment, const Place& place);
  void rows(size_t segment, const RowRun& run);
  void edits(const Edits& edits);
  void traits(const Traits& traits);
  // Likewise for payloads that have been written.
  void codes(size_t segment, const Unread& payload);
  void documents(const DocumentRecord& record);

 private:
  [[nodiscard]] uint64_t next_payload() const { return tip_.end + sizeof(RecordHeader); }
  void write_header(const RecordHeader& unsealed, size_t segment, const Place& place);
  void record(RecordType type, size_t segment, std::string_view payload);
  RecordHeader seal(RecordHeader header, size_t segment, const Place& place);

  File& file_;
  LogTip tip_;
  uint32_t nonce_;
};

}  // namespace truenear::storage

#pragma once

#include <map>

#include "storage/code_records.hpp"

namespace truenear::storage {

// Wipes what the log has made obsolete: the vectors, codes, ids, labels and metadata of removed
// rows, and labels and metadata that were replaced. It learns where they lie by reading the log, so
// it is the same whether this writer made the change or one before it. Wiping twice does no harm.
class Eraser {
 public:
  // Goes on to `end`, which is a commit's. What the records before `done` removed is wiped already.
  // After a failure, start again with a new Eraser.
  void advance(const NamedFile& file, const Header& header, uint64_t done, uint64_t end);
  // Of all that it has found to be removed or replaced.
  [[nodiscard]] uint64_t obsolete_bytes() const { return obsolete_bytes_; }

 private:
  struct Contents {
    Place extent;
    std::vector<Cell> ids;
    std::vector<Cell> labels;
    std::vector<std::array<Cell, 2>> documents;  // ends after the last row that had one
    std::vector<Unread> new_codes;               // not mapped until a row of theirs goes
    std::vector<CodeRecord> codes;
    RowBits removed{};
  };

  void take(const NamedFile& file, const Header& header, uint64_t end, bool wipes);

  uint64_t position_ = kLogStart;
  uint64_t obsolete_bytes_ = 0;
  std::map<uint32_t, Contents> segments_;
};

}  // namespace truenear::storage

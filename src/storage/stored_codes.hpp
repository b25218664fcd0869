#pragma once

#include <map>
#include <memory>

#include "gallery/row_store.hpp"
#include "storage/log_reader.hpp"

namespace truenear::storage {

// The codes that a stretch of the log holds for the gallery's back end. They are a cache: those of
// another format, and those that are damaged, are passed over and built anew.
class StoredCodes {
 public:
  StoredCodes(const NamedFile& file, const core::RowStore& rows) : file_(file), rows_(rows) {}

  // Finds each segment's newest sound record.
  void map(const Changes& changes, core::Progress& progress);
  // Null if there is none that fits a segment with `row_count` rows in this memory.
  std::shared_ptr<const core::SealedPart> take(uint32_t segment, const core::RowMemory& memory,
                                               size_t row_count);
  // Once the changes are kept: gives segments that were there before their new layouts.
  void publish_the_rest() noexcept;

 private:
  struct Record {
    std::shared_ptr<const Mapping> payload;
    size_t bytes = 0;
  };

  [[nodiscard]] Record newest_sound(const std::vector<Unread>& records) const;

  const NamedFile& file_;
  const core::RowStore& rows_;
  std::map<uint32_t, Record> records_;
};

}  // namespace truenear::storage

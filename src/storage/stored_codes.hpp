#pragma once

#include <map>
#include <memory>

#include "gallery/row_store.hpp"
#include "storage/code_records.hpp"

namespace truenear::storage {

// The codes that a stretch of the log holds for the gallery's back end. They are a cache: those of
// another format, and those that are damaged, are passed over and built anew.
class StoredCodes {
 public:
  StoredCodes(const NamedFile& file, const Header& header, const core::RowStore& rows)
      : file_(file), header_(header), rows_(rows) {}

  // Finds each segment's newest sound record.
  void map(const Changes& changes, core::Progress& progress);
  // Null if there is none that fits a segment with `row_count` rows in this memory.
  std::shared_ptr<const core::SealedPart> take(uint32_t segment, const core::RowMemory& memory,
                                               size_t row_count);
  // Once the changes are kept: gives segments that were there before their new layouts.
  void publish_the_rest() noexcept;

 private:
  using Cache = core::SealedPart::Cache;

  [[nodiscard]] Cache newest_sound(const Changes& changes, uint32_t segment) const;

  const NamedFile& file_;
  const Header& header_;
  const core::RowStore& rows_;
  std::map<uint32_t, Cache> records_;
};

}  // namespace truenear::storage

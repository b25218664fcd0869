// The part of GalleryFile that writes documents. They go to the file at once, as vectors do, so
// that a large transaction takes bounded memory.
#include "base/sizes.hpp"
#include "storage/gallery_file.hpp"

namespace truenear::storage {

std::vector<core::Document> GalleryFile::shelve(const core::RowStore& rows,
                                                const core::DocumentBatch& batch,
                                                std::span<const core::Slot> slots) {
  std::vector<core::Document> documents(slots.size());
  std::vector<DocumentRecord> records;
  for (size_t next = 0; next < slots.size();) {
    std::vector<size_t> chosen;
    for (size_t bytes = 0; next < slots.size() && bytes < kDocumentRecordBytes; ++next) {
      const core::DocumentParts parts = batch[next];
      if (parts.short_part.empty() && !rows.document(slots[next]).shelf) continue;
      chosen.push_back(next);
      bytes += sizeof(core::Slot) + parts.short_part.size() + parts.long_part.size();
    }
    if (chosen.empty()) break;
    const uint64_t offset = records.empty() ? end_of_writes(rows) : records.back().place.end();
    const DocumentRecord& record =
        records.emplace_back(write_documents(file_, offset, batch, slots, chosen));
    for (size_t index = 0; index < chosen.size(); ++index)
      documents[chosen[index]] = {record.shelf, index};
  }
  core::reserve_more(early_documents_, records.size());
  for (DocumentRecord& record : records)
    early_documents_.push_back({record.place, record.checksum, {}, {}, std::move(record.shelf)});
  return documents;
}

}  // namespace truenear::storage

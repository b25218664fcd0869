// Records of metadata. Each row's document is two cells, which are read only when they are wanted.
#pragma once

#include "metadata/document.hpp"
#include "metadata/document_batch.hpp"
#include "storage/records.hpp"

namespace truenear::storage {

// The documents of one record.
class FileShelf final : public core::Shelf {
 public:
  // `ends` has where each cell ends, counted from `start`: all the short parts, then the long ones.
  FileShelf(NamedFile file, uint64_t payload, uint64_t start, uint32_t salt,
            std::vector<uint32_t> ends)
      : file_(std::move(file)),
        payload_(payload),
        start_(start),
        salt_(salt),
        ends_(std::move(ends)) {}

  [[nodiscard]] std::optional<std::string_view> read(size_t index, core::DocumentPart part,
                                                     Window& window,
                                                     IfErased if_erased) const override;
  [[nodiscard]] Cell cell(size_t index, core::DocumentPart part) const;
  // False if its transaction was undone, or another file was copied over this one.
  [[nodiscard]] bool is_in_file() const;

 private:
  // Nothing if the file ends before it does.
  [[nodiscard]] std::optional<uint32_t> number_at(uint64_t offset) const;
  // False if the file ends before the cell does.
  bool bring_in(size_t first, size_t end, Window& window) const;

  NamedFile file_;
  uint64_t payload_;
  uint64_t start_;
  uint32_t salt_;
  std::vector<uint32_t> ends_;
};

// Document i of the shelf takes the place of whatever slot i had.
struct DocumentRecord {
  Place place;
  uint32_t checksum = 0;  // of its frame
  std::vector<core::Slot> slots;
  core::Schema columns;
  std::shared_ptr<const FileShelf> shelf;
};

// Records hold about so many bytes, which bounds the memory that it takes to write one.
inline constexpr size_t kDocumentRecordBytes = size_t{16} << 20;

// Writes the payload of a record that starts at `offset`, but not its header. `chosen` are places
// in the batch and in `slots`.
DocumentRecord write_documents(const NamedFile& file, uint64_t offset,
                               const core::DocumentBatch& batch, std::span<const core::Slot> slots,
                               std::span<const size_t> chosen);
// The frame has passed its checksum.
DocumentRecord decode_documents(const NamedFile& file, const Place& place, std::string_view frame);

}  // namespace truenear::storage

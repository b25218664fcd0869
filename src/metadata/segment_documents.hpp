#pragma once

#include <forward_list>
#include <span>
#include <vector>

#include "base/process_mutex.hpp"
#include "metadata/column_index.hpp"

namespace truenear::core {

// The documents of a segment's rows, and an index for each column that filters have asked about.
// Only the const members may run side by side.
class SegmentDocuments {
 public:
  explicit SegmentDocuments(size_t capacity) : capacity_(capacity) {}

  [[nodiscard]] const Document& operator[](size_t row) const;
  // After this, the rows up to this one can be given documents.
  void make_room(size_t row);
  // Returns the document that the row had.
  Document exchange(size_t row, Document document) noexcept;

  // Builds the indexes that these columns lack, in one pass. They are distinct.
  void index(std::span<const std::string_view> columns) const;
  // Clears the rows of `mask` that fail.
  void narrow(const Comparison& comparison, std::span<uint64_t> mask) const;

 private:
  [[nodiscard]] const ColumnIndex* find_index(std::string_view column) const;

  size_t capacity_;
  std::vector<Document> documents_;  // ends after the last row that had one
  mutable ProcessMutex mutex_;
  mutable std::forward_list<ColumnIndex> indexes_;  // only a change takes any away
};

}  // namespace truenear::core

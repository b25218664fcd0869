#include "metadata/segment_documents.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

#include "base/sizes.hpp"
#include "gallery/segment.hpp"

namespace truenear::core {
namespace {

// Rows that have changed since an index was built are tested one by one, up to this many.
constexpr size_t kMostChangedRows = 256;

}  // namespace

const Document& SegmentDocuments::operator[](size_t row) const {
  static constinit const Document kNone;
  return row < documents_.size() ? documents_[row] : kNone;
}

void SegmentDocuments::make_room(size_t row) {
  if (row < documents_.size()) return;
  // Pages cost nothing until they are used, and growing by steps would use each twice.
  documents_.reserve(capacity_);
  documents_.resize(row + 1);
}

Document SegmentDocuments::exchange(size_t row, Document document) noexcept {
  if (!document.shelf && !(*this)[row].shelf) return {};
  for (auto before = indexes_.before_begin(); std::next(before) != indexes_.end();) {
    if (std::next(before)->give_up(row) > kMostChangedRows) {
      indexes_.erase_after(before);
    } else {
      ++before;
    }
  }
  return std::exchange(documents_[row], std::move(document));
}

const ColumnIndex* SegmentDocuments::find_index(std::string_view column) const {
  const auto found = std::ranges::find(indexes_, column, &ColumnIndex::name);
  return found != indexes_.end() ? &*found : nullptr;
}

void SegmentDocuments::index(std::span<const std::string_view> columns) const {
  if (documents_.empty() || columns.empty()) return;
  const std::lock_guard guard(mutex_);
  std::vector<ColumnIndex::Builder> builders;
  for (const std::string_view column : columns) {
    if (find_index(column) != nullptr) continue;
    builders.reserve(columns.size());
    builders.emplace_back(column, capacity_);
  }
  DocumentReader reader;
  Field field;
  for (size_t row = 0; !builders.empty() && row < documents_.size(); ++row) {
    Fields fields(reader.read(documents_[row], DocumentPart::kShort));
    for (size_t missing = builders.size(); missing != 0 && fields.next(field);) {
      const auto builder = std::ranges::find(builders, field.name, &ColumnIndex::Builder::name);
      if (builder == builders.end()) continue;
      builder->add(row, field);
      --missing;
    }
  }
  for (ColumnIndex::Builder& builder : builders) indexes_.emplace_front(std::move(builder));
}

void SegmentDocuments::narrow(const Comparison& comparison, std::span<uint64_t> mask) const {
  const ColumnIndex* index = nullptr;
  if (!documents_.empty()) {
    const std::lock_guard guard(mutex_);
    index = find_index(comparison.column);
  }
  // No row has a column that was not indexed.
  if (index == nullptr) return std::fill(mask.begin(), mask.end(), 0);
  Scratch<uint64_t> doubtful(mask.size());
  index->narrow(comparison, mask, doubtful);
  DocumentReader reader;
  for_each_set_bit(doubtful, [&](size_t row) {
    if (!comparison.passes((*this)[row], reader)) mask[row / kRowsPerWord] &= ~row_bit(row);
  });
}

}  // namespace truenear::core

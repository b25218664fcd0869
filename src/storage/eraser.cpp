#include "storage/eraser.hpp"

#include <algorithm>
#include <utility>

namespace truenear::storage {
namespace {

using Range = std::pair<uint64_t, uint64_t>;

// Neighbours take one write.
void wipe_all(File& file, std::vector<Range>& ranges) {
  std::ranges::sort(ranges);
  for (size_t index = 0; index < ranges.size();) {
    auto [start, end] = ranges[index];
    while (++index < ranges.size() && ranges[index].first == end) end = ranges[index].second;
    wipe(file, start, end - start);
  }
}

}  // namespace

void Eraser::advance(const NamedFile& file, const Header& header, uint64_t done, uint64_t end) {
  if (position_ < done) take(file, header, done, false);
  if (position_ < end) take(file, header, end, true);
}

void Eraser::take(const NamedFile& file, const Header& header, uint64_t end, bool wipes) {
  const Changes changes = read_log(file, header, {.end = position_}, end, throw_damage);
  position_ = end;
  for (const auto& [index, added] : changes.segments) {
    Contents& segment = segments_[index];
    if (added.extent) segment.extent = *added.extent;
    for (const RowRun& run : added.runs) {
      segment.ids.insert(segment.ids.end(), run.id_cells.begin(), run.id_cells.end());
      segment.labels.insert(segment.labels.end(), run.labels.cells.begin(), run.labels.cells.end());
      segment.labels.resize(segment.ids.size());
    }
    segment.new_codes.insert(segment.new_codes.end(), added.codes.begin(), added.codes.end());
  }

  std::vector<Range> ranges;
  const auto drop = [&](const Cell& cell) {
    if (cell.bytes != 0) ranges.emplace_back(cell.offset, cell.offset + cell.bytes);
  };
  for (const DocumentRecord& record : changes.documents) {
    for (size_t index = 0; index < record.slots.size(); ++index) {
      const core::Slot slot = record.slots[index];
      auto& documents = segments_[slot.segment].documents;
      documents.resize(std::max<size_t>(documents.size(), slot.row + 1));
      std::ranges::for_each(documents[slot.row], drop);
      documents[slot.row] = {record.shelf->cell(index, core::DocumentPart::kShort),
                             record.shelf->cell(index, core::DocumentPart::kLong)};
    }
  }
  const Edits& edits = changes.edits;
  for (size_t index = 0; index < edits.relabelled.size(); ++index) {
    const core::Slot slot = edits.relabelled[index];
    drop(std::exchange(segments_[slot.segment].labels.at(slot.row), edits.labels.cell(index)));
  }
  std::map<uint32_t, RowBits> fresh;
  for (const core::Slot slot : edits.removed) {
    Contents& segment = segments_[slot.segment];
    drop(segment.ids.at(slot.row));
    drop(segment.labels[slot.row]);
    if (slot.row < segment.documents.size())
      std::ranges::for_each(segment.documents[slot.row], drop);
    const uint64_t vector = segment.extent.payload + slot.row * header.row_bytes();
    ranges.emplace_back(vector, vector + header.row_bytes());
    core::set_bit(segment.removed, slot.row);
    core::set_bit(fresh[slot.segment], slot.row);
  }
  for (const auto& [start, stop] : ranges) obsolete_bytes_ += stop - start;
  if (!wipes) return;
  wipe_all(*file.file, ranges);
  for (const auto& [index, rows] : fresh) {
    Contents& segment = segments_[index];
    for (const Unread& record : std::exchange(segment.new_codes, {}))
      segment.codes.emplace_back(*file.file, header, record);
    for (CodeRecord& codes : segment.codes) codes.erase(*file.file, rows, segment.removed);
  }
}

}  // namespace truenear::storage

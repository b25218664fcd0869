#include "storage/replay.hpp"

#include <algorithm>

#include "storage/stored_codes.hpp"

namespace truenear::storage {
namespace {

using core::Slot;

core::Gallery::StoredLabels stored(const LabelList& list) { return {list.names, list.entries}; }

void apply(const NamedFile& file, const Header& header, const Changes& changes,
           const CommitPoint& point, core::Gallery& gallery, StoredCodes& codes,
           core::Progress& progress) {
  size_t row_count = gallery.rows().live_count();
  for (const auto& [index, segment] : changes.segments) {
    if (!segment.runs.empty()) row_count += segment.runs.front().size();
  }
  codes.map(changes, progress);

  gallery.restore_counters(point.next_id, point.id_kind, point.label_kind);
  for (const auto& [index, segment] : changes.segments) {
    if (segment.runs.empty()) continue;
    const RowRun& run = segment.runs.front();
    auto rows =
        segment.extent ? std::make_unique<FileRows>(file, header, *segment.extent) : nullptr;
    FileRows& vectors = rows ? *rows : file_rows(gallery.rows().segment(index));
    vectors.expect(run.first_row, run.checksums);
    for (const Slot slot : changes.removed_from(index)) {
      if (slot.row >= run.first_row) vectors.give_up(slot.row);
    }
    auto sealed = rows ? codes.take(index, *rows, run.size()) : nullptr;
    gallery.append_stored(std::move(rows), std::move(sealed), run.ids, stored(run.labels));
    progress.report(static_cast<double>(gallery.rows().live_count()) /
                    static_cast<double>(row_count));
  }
  for (const DocumentRecord& record : changes.documents)
    gallery.restore_documents(record.slots, record.shelf, record.columns);
  gallery.edit_stored(changes.edits.relabelled, stored(changes.edits.labels),
                      changes.edits.removed);
}

void require_kind(tn_key_kind found, tn_key_kind declared) {
  if (common_kind(found, declared) != declared) {
    throw Malformed{"there are ids or labels that the commit point does not declare"};
  }
}

// Default ids are not looked up before they are given out, so a low counter would repeat one.
void require_ids_below(uint64_t next_id, const RowRun& run) {
  if (run.id_kind != TN_KEYS_INT64) return;
  const int64_t largest = *std::max_element(run.ids.integers(), run.ids.integers() + run.size());
  if (core::next_id_after(next_id, {.integer = largest}) != next_id) {
    throw Malformed{"an id is not below the next default id"};
  }
}

}  // namespace

void check_fit(const Header& header, const Changes& changes, const CommitPoint& point,
               const core::RowStore* rows) {
  struct Fill {
    size_t size;
    size_t capacity;
  };
  std::vector<Fill> fills;
  for (size_t index = 0; rows != nullptr && index < rows->segment_count(); ++index) {
    const core::Segment& segment = rows->segment(index);
    fills.push_back({segment.size(), segment.size() + segment.room()});
  }
  const std::vector<Fill> before = fills;
  for (const auto& [index, segment] : changes.segments) {
    if (segment.extent) {
      if (index != fills.size() || index >= core::kMostSegments || segment.runs.empty() ||
          (index != 0 && fills.back().size != fills.back().capacity)) {
        throw Malformed{"a segment is out of order, or has no rows"};
      }
      fills.push_back({0, segment.extent->length / header.row_bytes()});
    }
    for (const RowRun& run : segment.runs) {
      if (index >= fills.size() || run.first_row != fills[index].size ||
          run.end_row() > fills[index].capacity) {
        throw Malformed{"rows do not follow on in their segment"};
      }
      fills[index].size = run.end_row();
      require_kind(run.id_kind, point.id_kind);
      require_kind(run.labels.kind, point.label_kind);
      require_ids_below(point.next_id, run);
    }
  }
  require_kind(changes.edits.labels.kind, point.label_kind);
  const auto is_there = [&](Slot slot) {
    if (slot.segment >= fills.size() || slot.row >= fills[slot.segment].size) return false;
    const bool is_old = slot.segment < before.size() && slot.row < before[slot.segment].size;
    return !is_old || rows->segment(slot.segment).is_live(slot.row);
  };
  const std::vector<Slot>& removed = changes.edits.removed;
  const auto are_there = [&](const DocumentRecord& record) {
    return std::ranges::all_of(record.slots, is_there);
  };
  if (!std::ranges::all_of(removed, is_there) ||
      !std::ranges::all_of(changes.documents, are_there) ||
      !std::ranges::all_of(changes.edits.relabelled, is_there) ||
      std::adjacent_find(removed.begin(), removed.end()) != removed.end()) {
    throw Malformed{"a row is changed that is not there"};
  }
}

void replay(const NamedFile& file, const Header& header, const Changes& changes,
            const CommitPoint& point, core::Gallery& gallery, core::Progress& progress) {
  try {
    require_kind(gallery.rows().id_kind(), point.id_kind);
    require_kind(gallery.labels().kind(), point.label_kind);
    check_fit(header, changes, point, &gallery.rows());
  } catch (const Malformed& malformed) {
    file.fail_damaged(kLogStart,
                      "the records from there on do not fit together: ", malformed.cause);
  }
  for (const Cell& cell : changes.damaged_cells())
    file.fail_damaged(cell.offset, "the id or label there fails its checksum");
  StoredCodes codes(file, header, gallery.rows());
  gallery.begin();
  try {
    apply(file, header, changes, point, gallery, codes, progress);
  } catch (...) {
    gallery.roll_back();
    throw;
  }
  gallery.keep();
  for (const Slot slot : changes.edits.removed)
    file_rows(gallery.rows().segment(slot.segment)).give_up(slot.row);
  codes.publish_the_rest();
}

}  // namespace truenear::storage

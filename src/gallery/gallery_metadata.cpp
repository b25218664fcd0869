// The part of Gallery that gives rows their documents.
#include <algorithm>

#include "base/failure.hpp"
#include "gallery/gallery.hpp"
#include "metadata/values.hpp"

namespace truenear::core {
namespace {

std::span<const tn_value> rows_of(const tn_value& metadata, size_t count, const char* things) {
  if (metadata.kind != TN_VALUE_LIST)
    fail_input("metadata must be a list with an object for each row, not ",
               describe_kind(metadata.kind));
  if (metadata.count != count)
    fail_input("got metadata for ", metadata.count, " rows, but ", count, " ", things);
  if (count != 0 && metadata.as.items == nullptr) fail_input("the items of metadata are null");
  return {metadata.as.items, count};
}

}  // namespace

const Schema& Gallery::schema() const {
  static const Schema kNone;
  return schema_ ? *schema_ : kNone;
}

Gallery::NewDocuments Gallery::documents_for(const KeyList& ids, const tn_value* metadata,
                                             bool replaces) const {
  NewDocuments documents{.schema = schema_};
  if (metadata == nullptr && (!replaces || !schema_)) return documents;
  const auto given =
      metadata != nullptr ? rows_of(*metadata, ids.size(), "vectors") : std::span<const tn_value>();
  std::vector<Slot> replaced;
  DocumentReader reader;
  for (size_t index = 0; index < ids.size(); ++index) {
    const std::optional<Slot> old = replaces ? find(ids[index]) : std::nullopt;
    if (old) replaced.push_back(*old);
    if (metadata != nullptr) {
      documents.batch.add(given[index], {});
    } else {
      documents.batch.copy(old ? reader.read(rows_.document(*old)) : DocumentParts{});
    }
  }
  documents.schema = schema_with(documents.batch.schema(), replaced);
  return documents;
}

bool Gallery::has_column_outside(std::string_view column, std::vector<Slot> left_out) const {
  std::sort(left_out.begin(), left_out.end());
  const Comparison exists{column};
  for (uint32_t index = 0; index < rows_.segment_count(); ++index) {
    const Segment& segment = rows_.segment(index);
    Scratch<uint64_t> mask(segment.live_mask().begin(), segment.live_mask().end());
    for (auto slot = std::ranges::lower_bound(left_out, Slot{index, 0});
         slot != left_out.end() && slot->segment == index; ++slot) {
      mask[slot->row / kRowsPerWord] &= ~row_bit(slot->row);
    }
    segment.documents().index({&column, 1});
    segment.documents().narrow(exists, mask);
    if (count_set_bits(mask) != 0) return true;
  }
  return false;
}

// A column whose values have all gone may start again with another type.
std::shared_ptr<const Schema> Gallery::schema_with(const Schema& added,
                                                   const std::vector<Slot>& replaced) const {
  if (schema().includes(added)) return schema_;
  for (const auto& [name, types] : added.columns()) {
    const Types own = schema().types_of(name);
    if (go_together(own | types) || !has_column_outside(name, replaced)) continue;
    fail_input("the column ", quote_text(name), " holds ", describe_types(own),
               ", and cannot take ", describe_types(types));
  }
  const auto joined = std::make_shared<Schema>(schema());
  joined->put(added);
  if (joined->size() > TN_MAX_COLUMNS) {
    fail_input("the gallery would have ", joined->size(), " columns, and the limit is ",
               TN_MAX_COLUMNS, "; put keys that differ from row to row inside one column");
  }
  return joined;
}

void Gallery::update_metadata(const KeyList& ids, const tn_value& metadata) {
  const std::span<const tn_value> given = rows_of(metadata, ids.size(), "ids");
  const std::vector<Slot> slots = slots_of(ids);
  if (const std::optional<Key> repeated = find_repeated(ids))
    fail_input("id ", quote_key(*repeated, ids.kind()), " is given twice in one call");
  DocumentBatch batch;
  DocumentReader reader;
  for (size_t index = 0; index < slots.size(); ++index)
    batch.add(given[index], reader.read(rows_.document(slots[index])));
  std::shared_ptr<const Schema> schema = schema_with(batch.schema(), slots);
  reserve_edits(slots.size());
  std::vector<Document> documents = rows_.shelve(batch, slots);
  schema_ = std::move(schema);
  for (size_t index = 0; index < slots.size(); ++index)
    set_document(slots[index], std::move(documents[index]));
}

void Gallery::set_document(Slot slot, Document document) noexcept {
  record(
      {slot, Edit::Kind::kMetadata, kNoLabel, rows_.exchange_document(slot, std::move(document))});
}

void Gallery::restore_documents(std::span<const Slot> slots,
                                const std::shared_ptr<const Shelf>& shelf, const Schema& columns) {
  if (!schema().includes(columns)) {
    const auto joined = std::make_shared<Schema>(schema());
    joined->put(columns);
    schema_ = joined;
  }
  const RowStore::Size size = committed_size();
  for (size_t index = 0; index < slots.size(); ++index) {
    const Slot slot = slots[index];
    rows_.make_room_for_document(slot);
    // A rollback takes a new row away whole, so there is nothing to note.
    if (slot.segment + size_t{1} > size.segments ||
        (slot.segment + size_t{1} == size.segments && slot.row >= size.last_rows)) {
      rows_.exchange_document(slot, {shelf, index});
    } else {
      reserve_edits(1);
      set_document(slot, {shelf, index});
    }
  }
}

}  // namespace truenear::core

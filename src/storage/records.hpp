// The payloads of the records that hold ids, labels and traits.
//
// A payload is a *frame*, which its record's checksum covers, and then *cells*. A cell is one id or
// one label with a checksum of its own, so that it can be wiped while the rest stays sound.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "gallery/row_store.hpp"
#include "storage/format.hpp"

namespace truenear::storage {

struct Cell {
  uint64_t offset = 0;
  uint32_t bytes = 0;    // 0 for a row without a label
  bool is_sound = true;  // if not, it was wiped or is damaged
};

// A label or none for each of some rows.
struct LabelList {
  tn_key_kind kind = TN_KEYS_NONE;
  core::KeyColumn names;
  std::vector<uint32_t> entries;  // 0 for none, or else 1 + the place in `names`
  std::vector<Cell> cells;        // as read; those of unlabelled rows at the end may be left out

  void push(const std::optional<core::Key>& label, tn_key_kind label_kind);
  [[nodiscard]] Cell cell(size_t index) const {
    return index < cells.size() ? cells[index] : Cell{};
  }
  [[nodiscard]] std::optional<core::Key> operator[](size_t index) const {
    return entries[index] == 0 ? std::nullopt : std::optional(names[entries[index] - 1]);
  }
};

// Consecutive rows of one segment.
struct RowRun {
  uint32_t first_row = 0;
  tn_key_kind id_kind = TN_KEYS_NONE;
  std::vector<uint32_t> checksums;  // of each row's vector
  core::KeyColumn ids;
  std::vector<Cell> id_cells;
  LabelList labels;

  [[nodiscard]] size_t size() const { return checksums.size(); }
  [[nodiscard]] size_t end_row() const { return first_row + size(); }
};

// Changes to rows that were already there. Labels are set in order, and then rows are removed.
struct Edits {
  std::vector<core::Slot> relabelled;
  LabelList labels;  // one for each of those
  std::vector<core::Slot> removed;
};

// `offset` is the payload's in the file.
std::string encode(const RowRun& run, uint64_t offset);
std::string encode(const Edits& edits, uint64_t offset);
std::string encode(const Traits& traits);

// The bytes of a payload that its record's checksum covers. They are too few if it is damaged.
std::string_view frame_of(std::string_view payload, const Header& header);

// Thrown for a payload that passes its checksum but makes no sense.
struct Malformed {
  const char* cause;
};

RowRun decode_rows(std::string_view payload, uint64_t offset);
Edits decode_edits(std::string_view payload, uint64_t offset);
Traits decode_traits(std::string_view payload);
RowRun decode_rows_v1(std::string_view payload);
Edits decode_edits_v1(std::string_view payload);

// Both add `next` at the end, or throw Malformed and change nothing.
void extend(RowRun& run, const RowRun& next);
void extend(Edits& edits, const Edits& next);

// The kind of keys of both kinds together; throws Malformed if they clash.
tn_key_kind common_kind(tn_key_kind one, tn_key_kind other);

}  // namespace truenear::storage

// The payloads of the records that hold ids and labels.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "gallery/row_store.hpp"

namespace truenear::storage {

// A label or none for each of some rows. Each label is spelt once, and rows refer to it.
struct LabelList {
  tn_key_kind kind = TN_KEYS_NONE;
  core::KeyColumn names;
  std::vector<uint32_t> entries;  // 0 for none, or else 1 + the place in `names`
};

class LabelListBuilder {
 public:
  explicit LabelListBuilder(LabelList& list) : list_(list) {}
  // The key's text must outlive the builder.
  void push(const std::optional<core::Key>& label, tn_key_kind kind);

 private:
  LabelList& list_;
  std::unordered_map<core::Key, uint32_t, core::KeyHash> entries_;
};

// Consecutive rows of one segment.
struct RowRun {
  uint32_t first_row = 0;
  tn_key_kind id_kind = TN_KEYS_NONE;
  std::vector<uint32_t> checksums;  // of each row's vector
  core::KeyColumn ids;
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

std::string encode(const RowRun& run);
std::string encode(const Edits& edits);

// Thrown for a payload that passes its checksum but makes no sense.
struct Malformed {
  const char* cause;
};

RowRun decode_rows(std::string_view payload);
Edits decode_edits(std::string_view payload);

// Both add `next` at the end, or throw Malformed and change nothing.
void extend(RowRun& run, const RowRun& next);
void extend(Edits& edits, const Edits& next);

// The kind of keys of both kinds together; throws Malformed if they clash.
tn_key_kind common_kind(tn_key_kind one, tn_key_kind other);

}  // namespace truenear::storage

// The payloads of version 1, which are read but never written.
#include <algorithm>

#include "storage/payload_reader.hpp"

namespace truenear::storage {
namespace {

core::KeyColumn read_keys(PayloadReader& reader, tn_key_kind& kind) {
  kind = reader.kind();
  const uint32_t count = reader.number();
  if ((kind == TN_KEYS_NONE) != (count == 0))
    throw Malformed{"a list of ids or labels has an impossible kind"};
  if (kind != TN_KEYS_STRING)
    return core::KeyColumn(reader.values<int64_t, core::Scratch<int64_t>>(count));
  core::KeyColumn column;
  while (column.size() < count) {
    const std::string_view text = reader.take(reader.rest().find('\0'));
    reader.take(1);
    if (!core::is_utf8(text)) throw Malformed{"an id or label is not UTF-8"};
    column.push({.text = text}, kind);
  }
  return column;
}

LabelList read_labels(PayloadReader& reader, size_t count) {
  LabelList list;
  list.names = read_keys(reader, list.kind);
  const size_t names = list.names.size();
  list.entries = names != 0 ? reader.values<uint32_t>(count) : std::vector<uint32_t>(count);
  if (std::ranges::any_of(list.entries, [names](uint32_t entry) { return entry > names; })) {
    throw Malformed{"a row refers to a label that is not listed"};
  }
  return list;
}

}  // namespace

RowRun decode_rows_v1(std::string_view payload) {
  PayloadReader reader(payload);
  RowRun run;
  run.first_row = reader.number();
  run.checksums = reader.counted<uint32_t>();
  run.ids = read_keys(reader, run.id_kind);
  if (run.size() == 0 || run.ids.size() != run.size()) {
    throw Malformed{"the record has no rows, or not one id for each"};
  }
  run.labels = read_labels(reader, run.size());
  reader.finish();
  return run;
}

Edits decode_edits_v1(std::string_view payload) {
  PayloadReader reader(payload);
  Edits edits;
  edits.relabelled = reader.counted<core::Slot>();
  edits.labels = read_labels(reader, edits.relabelled.size());
  edits.removed = reader.counted<core::Slot>();
  reader.finish();
  return edits;
}

}  // namespace truenear::storage

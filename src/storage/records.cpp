#include "storage/records.hpp"

#include <algorithm>
#include <cstring>

namespace truenear::storage {
namespace {

using core::Key;
using core::KeyColumn;

class Writer {
 public:
  template <class Value>
  void values(std::span<const Value> all) {
    if (!all.empty()) bytes.append(reinterpret_cast<const char*>(all.data()), all.size_bytes());
  }
  void number(size_t value) {
    const auto narrow = static_cast<uint32_t>(value);
    values(std::span(&narrow, 1));
  }
  template <class Value>
  void counted(const std::vector<Value>& all) {
    number(all.size());
    values(std::span(all));
  }

  void keys(const KeyColumn& column, tn_key_kind kind) {
    number(static_cast<size_t>(kind));
    number(column.size());
    if (kind != TN_KEYS_STRING) return values(std::span(column.integers(), column.size()));
    for (size_t index = 0; index < column.size(); ++index) {
      bytes.append(column[index].text).push_back('\0');
    }
  }

  void labels(const LabelList& list) {
    keys(list.names, list.kind);
    if (list.names.size() != 0) values(std::span(list.entries));
  }

  std::string bytes;
};

// Takes each count's bytes before it allocates anything for them.
class Reader {
 public:
  explicit Reader(std::string_view payload) : rest_(payload) {}

  template <class Value, class Vector = std::vector<Value>>
  Vector values(size_t count) {
    const std::string_view bytes = take(count * sizeof(Value));
    Vector all(count);
    if (count != 0) std::memcpy(all.data(), bytes.data(), bytes.size());
    return all;
  }
  uint32_t number() {
    uint32_t value = 0;
    std::memcpy(&value, take(sizeof(value)).data(), sizeof(value));
    return value;
  }
  template <class Value>
  std::vector<Value> counted() {
    return values<Value>(number());
  }

  KeyColumn keys(tn_key_kind& kind) {
    const uint32_t stored_kind = number();
    const uint32_t count = number();
    if (stored_kind > TN_KEYS_STRING || (stored_kind == TN_KEYS_NONE) != (count == 0)) {
      throw Malformed{"a list of ids or labels has an impossible kind"};
    }
    kind = static_cast<tn_key_kind>(stored_kind);
    if (kind != TN_KEYS_STRING) return KeyColumn(values<int64_t, core::Scratch<int64_t>>(count));
    KeyColumn column;
    while (column.size() < count) {
      const std::string_view text = take(rest_.find('\0'));
      take(1);
      if (!core::is_utf8(text)) throw Malformed{"an id or label is not UTF-8"};
      column.push({.text = text}, kind);
    }
    return column;
  }

  LabelList labels(size_t count) {
    LabelList list;
    list.names = keys(list.kind);
    const size_t names = list.names.size();
    list.entries = names != 0 ? values<uint32_t>(count) : std::vector<uint32_t>(count);
    if (std::ranges::any_of(list.entries, [names](uint32_t entry) { return entry > names; })) {
      throw Malformed{"a row refers to a label that is not listed"};
    }
    return list;
  }

  void finish() const {
    if (!rest_.empty()) throw Malformed{"the record is longer than its contents"};
  }

 private:
  std::string_view take(size_t bytes) {
    if (bytes > rest_.size()) throw Malformed{"the record is shorter than its contents"};
    const std::string_view taken = rest_.substr(0, bytes);
    rest_.remove_prefix(bytes);
    return taken;
  }

  std::string_view rest_;
};

template <class Value>
void append(std::vector<Value>& all, const std::vector<Value>& more) {
  all.insert(all.end(), more.begin(), more.end());
}

void append(KeyColumn& all, const KeyColumn& more, tn_key_kind kind) {
  for (size_t index = 0; index < more.size(); ++index) all.push(more[index], kind);
}

void extend(LabelList& list, const LabelList& next) {
  list.kind = common_kind(list.kind, next.kind);
  const auto shift = static_cast<uint32_t>(list.names.size());
  append(list.names, next.names, list.kind);
  for (const uint32_t entry : next.entries) list.entries.push_back(entry == 0 ? 0 : entry + shift);
}

}  // namespace

void LabelListBuilder::push(const std::optional<Key>& label, tn_key_kind kind) {
  if (!label) return list_.entries.push_back(0);
  const auto [place, is_new] = entries_.try_emplace(*label, list_.names.size() + 1);
  if (is_new) list_.names.push(*label, kind);
  list_.kind = kind;
  list_.entries.push_back(place->second);
}

std::string encode(const RowRun& run) {
  Writer writer;
  writer.number(run.first_row);
  writer.counted(run.checksums);
  writer.keys(run.ids, run.id_kind);
  writer.labels(run.labels);
  return std::move(writer.bytes);
}

std::string encode(const Edits& edits) {
  Writer writer;
  writer.counted(edits.relabelled);
  writer.labels(edits.labels);
  writer.counted(edits.removed);
  return std::move(writer.bytes);
}

RowRun decode_rows(std::string_view payload) {
  Reader reader(payload);
  RowRun run;
  run.first_row = reader.number();
  run.checksums = reader.counted<uint32_t>();
  run.ids = reader.keys(run.id_kind);
  if (run.size() == 0 || run.ids.size() != run.size()) {
    throw Malformed{"the record has no rows, or not one id for each"};
  }
  run.labels = reader.labels(run.size());
  reader.finish();
  return run;
}

Edits decode_edits(std::string_view payload) {
  Reader reader(payload);
  Edits edits;
  edits.relabelled = reader.counted<core::Slot>();
  edits.labels = reader.labels(edits.relabelled.size());
  edits.removed = reader.counted<core::Slot>();
  reader.finish();
  return edits;
}

void extend(RowRun& run, const RowRun& next) {
  common_kind(run.id_kind, next.id_kind);
  extend(run.labels, next.labels);
  append(run.checksums, next.checksums);
  append(run.ids, next.ids, run.id_kind);
}

void extend(Edits& edits, const Edits& next) {
  extend(edits.labels, next.labels);
  append(edits.relabelled, next.relabelled);
  append(edits.removed, next.removed);
}

tn_key_kind common_kind(tn_key_kind one, tn_key_kind other) {
  if (one != other && one != TN_KEYS_NONE && other != TN_KEYS_NONE) {
    throw Malformed{"integers and strings are mixed among the ids or labels"};
  }
  return std::max(one, other);
}

}  // namespace truenear::storage

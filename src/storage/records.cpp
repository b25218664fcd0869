#include "storage/records.hpp"

#include <algorithm>
#include <cmath>

#include "base/bytes.hpp"
#include "base/crc32c.hpp"
#include "storage/payload_reader.hpp"

namespace truenear::storage {
namespace {

using core::Key;
using core::KeyColumn;

constexpr uint32_t kHasModel = 1;
constexpr uint32_t kHasThreshold = 2;

uint32_t checksum_of_cell(uint64_t offset, std::string_view body) {
  return core::crc32c(core::crc32c(0, &offset, sizeof(offset)), body.data(), body.size());
}

std::string_view bytes_of(const Key& key, tn_key_kind kind) {
  if (kind == TN_KEYS_STRING) return key.text;
  return {reinterpret_cast<const char*>(&key.integer), sizeof(key.integer)};
}

class Writer {
 public:
  void text(std::string_view some) { frame_.append(some); }
  template <class Value>
  void value(Value one) {
    core::append_bytes(frame_, one);
  }
  void number(size_t count) { value(static_cast<uint32_t>(count)); }
  void slots(const std::vector<core::Slot>& all) {
    number(all.size());
    for (const core::Slot slot : all) value(slot);
  }

  // Its size goes into the frame.
  void cell(std::span<const uint32_t> lead, std::string_view key) {
    starts_.push_back(cells_.size());
    cells_.append(sizeof(uint32_t), '\0');
    if (!lead.empty()) cells_.append(reinterpret_cast<const char*>(lead.data()), lead.size_bytes());
    cells_.append(key);
    if (key.size() > INT32_MAX) core::fail_input("an id or label in a file must be under 2 GiB");
    number(cells_.size() - starts_.back());
  }

  void labels(const LabelList& list) {
    number(static_cast<size_t>(list.kind));
    for (size_t index = 0; list.kind != TN_KEYS_NONE && index < list.entries.size(); ++index) {
      const std::optional<Key> label = list[index];
      label ? cell({}, bytes_of(*label, list.kind)) : number(0);
    }
  }

  std::string finish(uint64_t offset) {
    const auto frame_bytes = static_cast<uint32_t>(frame_.size());
    std::memcpy(frame_.data(), &frame_bytes, sizeof(frame_bytes));
    starts_.push_back(cells_.size());
    for (size_t index = 0; index + 1 < starts_.size(); ++index) {
      const size_t body = starts_[index] + sizeof(uint32_t);
      const uint32_t checksum =
          checksum_of_cell(offset + frame_bytes + starts_[index],
                           std::string_view(cells_).substr(body, starts_[index + 1] - body));
      std::memcpy(&cells_[starts_[index]], &checksum, sizeof(checksum));
    }
    return frame_ + cells_;
  }

 private:
  std::string frame_ = std::string(sizeof(uint32_t), '\0');
  std::string cells_;
  std::vector<size_t> starts_;
};

class Reader {
 public:
  Reader(std::string_view payload, uint64_t offset)
      : frame(frame_of(payload, {})),
        cells_(payload.substr(frame.rest().size())),
        end_(offset + payload.size()) {
    frame.number();
  }

  // Takes the cell whose size comes next in the frame. Its first `lead_bytes` go to `lead`.
  std::optional<Key> key(tn_key_kind kind, Cell& cell, void* lead, size_t lead_bytes) {
    cell = {end_ - cells_.rest().size(), frame.number()};
    if (cell.bytes == 0 && lead_bytes == 0) return std::nullopt;
    PayloadReader bytes(cells_.take(cell.bytes));
    const uint32_t checksum = bytes.number();
    cell.is_sound = checksum == checksum_of_cell(cell.offset, bytes.rest());
    const std::string_view first = bytes.take(lead_bytes);
    Key found;
    if (kind == TN_KEYS_STRING) {
      found.text = bytes.rest();
      cell.is_sound = cell.is_sound && found.text.find('\0') == std::string_view::npos &&
                      core::is_utf8(found.text);
    } else {
      found.integer = bytes.number<int64_t>();
      bytes.finish();
    }
    if (!cell.is_sound) return std::nullopt;
    first.copy(static_cast<char*>(lead), lead_bytes);
    return found;
  }

  LabelList labels(size_t count) {
    LabelList list{.kind = frame.kind()};
    if (list.kind == TN_KEYS_NONE) {
      list.entries.resize(count);
      return list;
    }
    list.cells.resize(count);
    list.entries.reserve(count);
    char none = 0;
    for (Cell& cell : list.cells) list.push(key(list.kind, cell, &none, 0), list.kind);
    return list;
  }

  void finish() const {
    frame.finish();
    cells_.finish();
  }

  PayloadReader frame;

 private:
  PayloadReader cells_;
  uint64_t end_;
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
  if (!next.cells.empty()) list.cells.resize(list.entries.size());
  append(list.cells, next.cells);
  for (const uint32_t entry : next.entries) list.entries.push_back(entry == 0 ? 0 : entry + shift);
}

}  // namespace

// Rows of one label often come together, and then share its name.
void LabelList::push(const std::optional<Key>& label, tn_key_kind label_kind) {
  if (!label) return entries.push_back(0);
  kind = label_kind;
  if (names.size() == 0 || names[names.size() - 1] != *label) names.push(*label, kind);
  entries.push_back(static_cast<uint32_t>(names.size()));
}

std::string encode(const RowRun& run, uint64_t offset) {
  Writer writer;
  writer.number(run.first_row);
  writer.number(run.size());
  writer.number(static_cast<size_t>(run.id_kind));
  for (size_t index = 0; index < run.size(); ++index)
    writer.cell({&run.checksums[index], 1}, bytes_of(run.ids[index], run.id_kind));
  writer.labels(run.labels);
  return writer.finish(offset);
}

std::string encode(const Edits& edits, uint64_t offset) {
  Writer writer;
  writer.slots(edits.relabelled);
  writer.labels(edits.labels);
  writer.slots(edits.removed);
  return writer.finish(offset);
}

std::string encode(const Traits& traits) {
  Writer writer;
  writer.number((traits.model ? kHasModel : 0) | (traits.threshold ? kHasThreshold : 0));
  writer.value(traits.threshold.value_or(0));
  writer.text(traits.model.value_or(""));
  return writer.finish(0);
}

std::string_view frame_of(std::string_view payload, const Header& header) {
  if (header.version == 1 || payload.size() < sizeof(uint32_t)) return payload;
  return payload.substr(0, PayloadReader(payload).number());
}

RowRun decode_rows(std::string_view payload, uint64_t offset) {
  Reader reader(payload, offset);
  RowRun run;
  run.first_row = reader.frame.number();
  const size_t count = reader.frame.number();
  run.id_kind = reader.frame.kind();
  if (count == 0 || count > reader.frame.rest().size() / sizeof(uint32_t) ||
      run.id_kind == TN_KEYS_NONE)
    throw Malformed{"the record has no rows, or not one id for each"};
  run.checksums.resize(count);
  run.id_cells.resize(count);
  run.ids.reserve(count, 0, run.id_kind);
  for (size_t index = 0; index < count; ++index) {
    const std::optional<Key> id =
        reader.key(run.id_kind, run.id_cells[index], &run.checksums[index], sizeof(uint32_t));
    run.ids.push(id.value_or(Key{.integer = -1}), run.id_kind);
  }
  run.labels = reader.labels(count);
  reader.finish();
  return run;
}

Edits decode_edits(std::string_view payload, uint64_t offset) {
  Reader reader(payload, offset);
  Edits edits;
  edits.relabelled = reader.frame.counted<core::Slot>();
  edits.labels = reader.labels(edits.relabelled.size());
  edits.removed = reader.frame.counted<core::Slot>();
  reader.finish();
  return edits;
}

Traits decode_traits(std::string_view payload) {
  PayloadReader reader = Reader(payload, 0).frame;
  const uint32_t flags = reader.number();
  const auto threshold = reader.number<float>();
  const std::string_view model = reader.rest();
  if (flags > (kHasModel | kHasThreshold) || !std::isfinite(threshold) || !core::is_utf8(model) ||
      model.size() > TN_MAX_MODEL_BYTES || model.find('\0') != std::string_view::npos) {
    throw Malformed{"the model's name or the threshold is impossible"};
  }
  return {(flags & kHasModel) != 0 ? std::optional<std::string>(model) : std::nullopt,
          (flags & kHasThreshold) != 0 ? std::optional(threshold) : std::nullopt};
}

void extend(RowRun& run, const RowRun& next) {
  common_kind(run.id_kind, next.id_kind);
  extend(run.labels, next.labels);
  append(run.checksums, next.checksums);
  append(run.ids, next.ids, run.id_kind);
  append(run.id_cells, next.id_cells);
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

#include "search/condition.hpp"

#include <algorithm>

namespace truenear::core {
namespace {

// A bit for each of at most 64 rows. Eight at a time keeps the chains of dependent steps short.
uint64_t listed_rows(std::span<const LabelCode> labels, const uint8_t* is_listed) {
  uint64_t passing = 0;
  size_t row = 0;
  for (; row + 8 <= labels.size(); row += 8) {
    uint64_t byte = 0;
#pragma GCC unroll 8
    for (size_t bit = 8; bit-- > 0;) byte = 2 * byte + is_listed[labels[row + bit]];
    passing |= byte << row;
  }
  for (; row < labels.size(); ++row) passing |= uint64_t{is_listed[labels[row]]} << row;
  return passing;
}

void keep_listed(std::span<const LabelCode> labels, const uint8_t* is_listed,
                 std::span<uint64_t> mask) {
  for (uint64_t& word : mask) {
    const size_t count = std::min(kRowsPerWord, labels.size());
    if (word != 0) word &= listed_rows(labels.first(count), is_listed);
    labels = labels.subspan(count);
  }
}

void take_away(std::span<const uint64_t> rows, std::span<uint64_t> mask) {
  for (size_t word = 0; word < mask.size(); ++word) mask[word] &= ~rows[word];
}

}  // namespace

Condition Condition::opposite(Condition part) {
  Condition condition(Kind::kNot, {});
  condition.parts_.push_back(std::move(part));
  return condition;
}

Condition Condition::ids_among(const Corpus& corpus, const KeyList& ids) {
  ids.require_kind(corpus.id_kind());
  Condition condition(Kind::kIds, {});
  condition.listed_rows_.resize(corpus.segment_count());
  for (const Gallery* part : {&corpus.gallery(), corpus.annex()}) {
    const size_t first_segment = part == corpus.annex() ? corpus.permanent_segments() : 0;
    for (size_t index = 0; part != nullptr && index < ids.size(); ++index) {
      const std::optional<Slot> slot = part->find(ids[index]);
      if (!slot) continue;
      Scratch<uint64_t>& words = condition.listed_rows_[first_segment + slot->segment];
      if (words.empty()) words.resize(part->rows().segment(slot->segment).live_mask().size());
      words[slot->row / kRowsPerWord] |= row_bit(slot->row);
    }
  }
  return condition;
}

Condition Condition::labels_among(const Corpus& corpus, const KeyList& labels) {
  labels.require_kind(corpus.label_kind());
  Condition condition(Kind::kLabels, {});
  for (const Gallery* part : {&corpus.gallery(), corpus.annex()}) {
    if (part == nullptr) continue;
    Scratch<uint8_t>& is_listed = condition.listed_codes_[part == corpus.annex() ? 1 : 0];
    is_listed.resize(part->labels().code_limit());
    for (size_t index = 0; index < labels.size(); ++index) {
      const auto code = labels.has(index) ? part->labels().find(labels[index]) : kNoLabel;
      if (code) is_listed[*code] = 1;
    }
  }
  return condition;
}

Condition Condition::of(Comparison comparison) {
  Condition condition(Kind::kColumn, {});
  condition.comparison_ = std::move(comparison);
  return condition;
}

void Condition::list_columns(Scratch<std::string_view>& columns) const {
  if (kind_ == Kind::kColumn && std::ranges::find(columns, comparison_.column) == columns.end())
    columns.push_back(comparison_.column);
  for (const Condition& part : parts_) part.list_columns(columns);
}

bool Condition::always(bool passes) const {
  if (kind_ >= Kind::kIds) return false;
  if (kind_ == Kind::kNot) return parts_[0].always(!passes);
  const auto is_so = [=](const Condition& part) { return part.always(passes); };
  return (kind_ == Kind::kAll) == passes ? std::ranges::all_of(parts_, is_so)
                                         : std::ranges::any_of(parts_, is_so);
}

void Condition::narrow(const Corpus& corpus, size_t segment, std::span<uint64_t> mask) const {
  if (std::ranges::all_of(mask, [](uint64_t word) { return word == 0; })) return;
  switch (kind_) {
    case Kind::kAll:
      for (const Condition& part : parts_) part.narrow(corpus, segment, mask);
      return;
    case Kind::kAny:
    case Kind::kNot: {
      Scratch<uint64_t> failing(mask.begin(), mask.end());
      for (const Condition& part : parts_) {
        Scratch<uint64_t> passing = failing;
        part.narrow(corpus, segment, passing);
        take_away(passing, failing);
      }
      if (kind_ == Kind::kAny) return take_away(failing, mask);
      std::ranges::copy(failing, mask.begin());
      return;
    }
    case Kind::kIds:
      for (size_t word = 0; word < mask.size(); ++word)
        mask[word] &= listed_rows_[segment].empty() ? 0 : listed_rows_[segment][word];
      return;
    case Kind::kLabels:
      return keep_listed(corpus.segment(segment).labels(),
                         listed_codes_[segment < corpus.permanent_segments() ? 0 : 1].data(), mask);
    case Kind::kColumn:
      return corpus.segment(segment).documents().narrow(comparison_, mask);
  }
}

}  // namespace truenear::core

// Every filter of a call, as one tree whose leaves test ids, labels or a column.
#pragma once

#include <array>
#include <span>

#include "base/scratch.hpp"
#include "metadata/comparison.hpp"
#include "search/corpus.hpp"

namespace truenear::core {

// It points into the corpus, and into the caller's values.
class Condition {
 public:
  static Condition all_of(Scratch<Condition> parts) { return {Kind::kAll, std::move(parts)}; }
  static Condition any_of(Scratch<Condition> parts) { return {Kind::kAny, std::move(parts)}; }
  static Condition opposite(Condition part);
  static Condition ids_among(const Corpus& corpus, const KeyList& ids);
  // An entry without a value stands for the rows without a label.
  static Condition labels_among(const Corpus& corpus, const KeyList& labels);
  static Condition of(Comparison comparison);

  // Adds those that it compares, each once.
  void list_columns(Scratch<std::string_view>& columns) const;
  // Whether its shape alone makes every row pass, or else fail, whatever its leaves say.
  [[nodiscard]] bool always(bool passes) const;
  // Clears the rows of `mask` that fail. The segment's columns are indexed.
  void narrow(const Corpus& corpus, size_t segment, std::span<uint64_t> mask) const;

 private:
  enum class Kind { kAll, kAny, kNot, kIds, kLabels, kColumn };

  Condition(Kind kind, Scratch<Condition> parts) : kind_(kind), parts_(std::move(parts)) {}

  Kind kind_;
  Scratch<Condition> parts_;
  Scratch<Scratch<uint64_t>> listed_rows_;        // for each segment, or empty if it has none
  std::array<Scratch<uint8_t>, 2> listed_codes_;  // of the permanent labels, and of the annex's
  Comparison comparison_;
};

// Reads a caller's `where`, as docs/metadata.md describes it.
Condition parse_where(const Corpus& corpus, const tn_value& where);

}  // namespace truenear::core

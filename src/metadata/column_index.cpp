#include "metadata/column_index.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "base/failure.hpp"
#include "base/hash.hpp"
#include "base/masks.hpp"
#include "base/sizes.hpp"

namespace truenear::core {
namespace {

// Marking one row costs as much as going over so many words of a plane.
constexpr size_t kWordsForOneRow = 2;
// A search among the values costs about as much as testing so many.
constexpr size_t kTestsPerSearch = 8;
// So that the few values of a usual column seldom collide, which costs a mispredicted branch.
constexpr size_t kFirstCells = 1024;

}  // namespace

ColumnIndex::Builder::Builder(std::string_view name, size_t capacity)
    : name_(name),
      present_(divide_up(capacity, kRowsPerWord)),
      long_(present_.size()),
      cells_(kFirstCells) {}

void ColumnIndex::Builder::add(size_t row, const Field& field) {
  set_bit(present_, row);
  if (field.is_long) return set_bit(long_, row);
  has_lists_ = has_lists_ || field.tag == kStrings;
  for_each_scalar(field.tag, field.short_body, [&](const Scalar& value) {
    entries_.push_back({number_of(value), static_cast<uint32_t>(row)});
  });
}

inline uint32_t& ColumnIndex::Builder::cell_for(const Scalar& value) {
  const size_t last = cells_.size() - 1;
  const uint64_t bits = value.text.empty() ? std::bit_cast<uint64_t>(value.rounded) ^
                                                 static_cast<uint64_t>(value.rest)
                                           : std::hash<std::string_view>()(value.text);
  size_t place = spread_bits(bits) & last;
  while (cells_[place] != 0 && values_[cells_[place] - 1] != value) place = (place + 1) & last;
  return cells_[place];
}

uint32_t ColumnIndex::Builder::number_of(const Scalar& value) {
  if (entries_.size() >= UINT32_MAX)
    fail_input("the lists in the column '", name_, "' are too long to be filtered");
  if (2 * values_.size() >= cells_.size()) {
    cells_.assign(4 * cells_.size(), 0);
    for (uint32_t number = 0; number < values_.size(); ++number)
      cell_for(values_[number]) = number + 1;
  }
  uint32_t& cell = cell_for(value);
  if (cell == 0) {
    values_.push_back(value.text.empty() ? Scalar{value.rounded, value.rest}
                                         : Scalar{.text = texts_.emplace_back(value.text)});
    cell = static_cast<uint32_t>(values_.size());
  }
  return cell - 1;
}

ColumnIndex::ColumnIndex(Builder&& builder)
    : name_(builder.name_),
      present_(std::move(builder.present_)),
      long_(std::move(builder.long_)),
      given_up_(present_.size()),
      texts_(std::move(builder.texts_)),
      starts_(builder.values_.size() + 1),
      rows_(builder.entries_.size()) {
  const std::vector<Scalar>& values = builder.values_;
  std::vector<uint32_t> order(values.size());
  std::iota(order.begin(), order.end(), 0U);
  const auto precedes = [&](uint32_t one, uint32_t other) { return values[one] < values[other]; };
  if (!std::ranges::is_sorted(order, precedes)) std::ranges::sort(order, precedes);
  std::vector<uint32_t> places(values.size());
  values_.reserve(values.size());
  for (const uint32_t number : order) {
    places[number] = static_cast<uint32_t>(values_.size());
    values_.push_back(values[number]);
  }

  for (const Builder::Entry& entry : builder.entries_) ++starts_[places[entry.value] + 1];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  std::vector<uint32_t> next = starts_;
  for (const Builder::Entry& entry : builder.entries_)
    rows_[next[places[entry.value]]++] = static_cast<uint16_t>(entry.row);

  const auto plane_count = static_cast<size_t>(std::bit_width(values_.size()));
  if (builder.has_lists_ || rows_.size() * kWordsForOneRow < plane_count * present_.size()) return;
  planes_.assign(plane_count, std::vector<uint64_t>(present_.size()));
  for (const Builder::Entry& entry : builder.entries_) {
    uint64_t rank = places[entry.value] + 1;
    // Clear bits too, since a loop over the set ones would end unpredictably.
    for (std::vector<uint64_t>& plane : planes_) {
      plane[entry.row / kRowsPerWord] |= (rank & 1U) << entry.row % kRowsPerWord;
      rank >>= 1U;
    }
  }
}

size_t ColumnIndex::give_up(size_t row) noexcept {
  if ((given_up_[row / kRowsPerWord] & row_bit(row)) == 0) ++given_up_count_;
  set_bit(given_up_, row);
  return given_up_count_;
}

void ColumnIndex::narrow(const Comparison& comparison, std::span<uint64_t> mask,
                         std::span<uint64_t> doubtful) const {
  Scratch<uint64_t> found(present_.size());
  mark_passing(comparison, found);
  const uint64_t long_rows = comparison.needs_long_values() ? UINT64_MAX : 0;
  for (size_t word = 0; word < mask.size(); ++word) {
    doubtful[word] = mask[word] & (given_up_[word] | (long_[word] & long_rows));
    mask[word] = (mask[word] & found[word]) | doubtful[word];
  }
}

void ColumnIndex::mark_passing(const Comparison& comparison, std::span<uint64_t> found) const {
  using Test = Comparison::Test;
  const auto place_of = [&](auto is_before) {
    return static_cast<size_t>(std::ranges::partition_point(values_, is_before) - values_.begin());
  };
  const auto passes = [&](const Scalar& value) { return comparison.passes(value); };
  const Test test = comparison.test;
  if (test == Test::kExists) {
    std::ranges::copy(present_, found.begin());
  } else if (test == Test::kBelow || test == Test::kAtMost) {
    mark(0, place_of(passes), found);
  } else if (test == Test::kAbove || test == Test::kAtLeast) {
    mark(place_of([&](const Scalar& value) { return !passes(value); }), values_.size(), found);
  } else if (test == Test::kAmong &&
             comparison.operands.size() * kTestsPerSearch < values_.size()) {
    for (const Scalar& operand : comparison.operands) {
      const size_t place = place_of([&](const Scalar& value) { return value < operand; });
      if (place < values_.size() && values_[place] == operand) mark(place, place + 1, found);
    }
  } else {
    for (size_t first = 0, end = 0; first < values_.size(); first = ++end) {
      while (end < values_.size() && passes(values_[end])) ++end;
      mark(first, end, found);
    }
  }
}

void ColumnIndex::mark(size_t first, size_t end, std::span<uint64_t> found) const {
  const auto rows = std::span(rows_).subspan(starts_[first], starts_[end] - starts_[first]);
  if (planes_.empty() || rows.size() * kWordsForOneRow < planes_.size() * found.size()) {
    for (const uint16_t row : rows) set_bit(found, row);
    return;
  }
  const Scratch<uint64_t> from_first = ranked_above(first, found.size());
  const Scratch<uint64_t> from_end = ranked_above(end, found.size());
  for (size_t word = 0; word < found.size(); ++word)
    found[word] |= from_first[word] & ~from_end[word];
}

// From the lowest bit up, a bit in which a row's rank differs overrules all that came before.
Scratch<uint64_t> ColumnIndex::ranked_above(size_t rank, size_t words) const {
  Scratch<uint64_t> above(words);
  for (size_t bit = 0; rank < values_.size() && bit < planes_.size(); ++bit) {
    const uint64_t* plane = planes_[bit].data();
    if ((rank >> bit & 1U) != 0) {
      for (size_t word = 0; word < words; ++word) above[word] &= plane[word];
    } else {
      for (size_t word = 0; word < words; ++word) above[word] |= plane[word];
    }
  }
  return above;
}

}  // namespace truenear::core

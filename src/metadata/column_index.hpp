// One column of one segment, in the form that filters read. It is derived from the documents.
//
// Its distinct values are sorted, so a comparison passes runs of them. A run of few rows is looked
// up in the rows of each value. For one of many, each row's *rank* among the values is stored as
// planes of bits, which compare 64 rows in a step.
#pragma once

#include <deque>
#include <span>
#include <string>
#include <vector>

#include "metadata/comparison.hpp"

namespace truenear::core {

class ColumnIndex {
 public:
  // Takes the rows' fields, in the order of the rows.
  class Builder {
   public:
    Builder(std::string_view name, size_t capacity);

    [[nodiscard]] std::string_view name() const { return name_; }
    void add(size_t row, const Field& field);

   private:
    friend class ColumnIndex;
    struct Entry {
      uint32_t value;
      uint32_t row;
    };

    uint32_t number_of(const Scalar& value);
    uint32_t& cell_for(const Scalar& value);

    std::string_view name_;
    std::vector<uint64_t> present_;
    std::vector<uint64_t> long_;
    std::deque<std::string> texts_;
    std::vector<Scalar> values_;
    std::vector<uint32_t> cells_;  // a hash table, of 1 + the place in values_
    std::vector<Entry> entries_;
    bool has_lists_ = false;
  };

  explicit ColumnIndex(Builder&& builder);
  ColumnIndex(const ColumnIndex&) = delete;
  ColumnIndex& operator=(const ColumnIndex&) = delete;

  [[nodiscard]] std::string_view name() const { return name_; }
  // From now on, the index says nothing about this row. Returns how many such rows there are.
  size_t give_up(size_t row) noexcept;
  // Of the rows in `mask`, leaves those that pass or are in doubt, and sets the latter in
  // `doubtful`.
  void narrow(const Comparison& comparison, std::span<uint64_t> mask,
              std::span<uint64_t> doubtful) const;

 private:
  void mark_passing(const Comparison& comparison, std::span<uint64_t> found) const;
  // The rows that have any of the values from `first` up to `end`.
  void mark(size_t first, size_t end, std::span<uint64_t> found) const;
  [[nodiscard]] Scratch<uint64_t> ranked_above(size_t rank, size_t words) const;

  std::string name_;
  std::vector<uint64_t> present_;
  std::vector<uint64_t> long_;
  std::vector<uint64_t> given_up_;
  size_t given_up_count_ = 0;
  std::deque<std::string> texts_;
  std::vector<Scalar> values_;
  std::vector<uint32_t> starts_;  // of each value's rows, and their end
  std::vector<uint16_t> rows_;
  // Lowest bit first. Ranks count from 1, so 0 is for no value. Lists and sparse columns have none.
  std::vector<std::vector<uint64_t>> planes_;
};

}  // namespace truenear::core

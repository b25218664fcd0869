#pragma once

#include <algorithm>
#include <memory>
#include <span>

#include "base/scratch.hpp"
#include "cpu/kernel.hpp"
#include "cpu/selection.hpp"

namespace truenear::cpu {

// The memory behind a PairList, and the way to fill one.
class PairBuffer {
 public:
  static constexpr size_t kMostPairs = size_t{1} << 16;

  // For an empty list.
  void reserve(size_t pair_count) {
    if (pair_count <= capacity_) return;
    capacity_ = 0;
    visits_ = room_for<Visit>(pair_count);
    pairs_ = room_for<Pair>(pair_count);
    sums_ = room_for<Sums>(pair_count);
    capacity_ = pair_count;
  }
  void clear() { visit_count_ = count_ = 0; }

  // Pairs the panel with some queries: bit i of `queries` stands for the one whose words start at
  // first_words + i * query_words. A panel's calls follow one another, and end_visit follows them.
  template <class Allowance>
  void add_pairs(uint32_t queries, size_t first_words, size_t query_words,
                 const Allowance& allowance) {
    Pair* const pairs = pairs_.get();
    const auto visit = static_cast<uint16_t>(visit_count_);
    size_t count = count_;
    core::for_each_bit(queries, [&](uint32_t bit) {
      pairs[count] = {static_cast<uint32_t>(first_words + bit * query_words), visit,
                      static_cast<uint16_t>(count), allowance(bit)};
      ++count;
    });
    count_ = count;
  }
  void end_visit(const Visit& visit) { visits_[visit_count_++] = visit; }

  // Keeps the pairs for whose place in the list the test holds.
  template <class Test>
  void keep_if(const Test& test) {
    size_t kept = 0;
    for (size_t index = 0; index < count_; ++index) {
      pairs_[kept] = pairs_[index];
      kept += test(index) ? 1 : 0;
    }
    count_ = kept;
  }

  // Calls take(pairs) with the pairs of each visit that still has any.
  template <class Take>
  void for_each_visit(const Take& take) const {
    for (std::span<const Pair> rest = pairs(); !rest.empty();) {
      const auto end = std::ranges::find_if(
          rest, [&](const Pair& pair) { return pair.visit != rest.front().visit; });
      take(std::span(rest.begin(), end));
      rest = {end, rest.end()};
    }
  }

  void advance(const Kernel& kernel, const Leg& leg) {
    count_ = kernel.advance(leg, {pairs_.get(), count_, visits_.get(), sums_.get()});
  }

  [[nodiscard]] size_t size() const { return count_; }
  [[nodiscard]] std::span<const Pair> pairs() const { return {pairs_.get(), count_}; }
  // All that were added, also those whose pairs have been dropped.
  [[nodiscard]] std::span<const Visit> visits() const { return {visits_.get(), visit_count_}; }
  [[nodiscard]] const Sums& sums(const Pair& pair) const { return sums_[pair.sums]; }

 private:
  struct Return {
    void operator()(void* block) const { core::return_scratch(block, bytes); }
    size_t bytes;
  };
  // Unlike a vector's, its values are not zeroed.
  template <class Value>
  using Room = std::unique_ptr<Value[], Return>;
  template <class Value>
  static Room<Value> room_for(size_t count) {
    const size_t bytes = count * sizeof(Value);
    return {static_cast<Value*>(core::take_scratch(bytes)), {bytes}};
  }

  size_t capacity_ = 0;
  size_t count_ = 0;
  size_t visit_count_ = 0;
  Room<Visit> visits_;
  Room<Pair> pairs_;
  Room<Sums> sums_;
};

}  // namespace truenear::cpu

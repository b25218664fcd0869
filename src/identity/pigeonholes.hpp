// Pairs of bit rows within a small Hamming distance, without comparing them all. Deal the bits into
// one more *hand* than that distance: then such rows agree in all the bits of some hand. So for
// each hand, the rows go into *holes* by those bits, and only the rows of one hole are compared.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "search/corpus.hpp"

namespace truenear::core {

struct Pair {
  float grade;
  Slot left;
  Slot right;
};

class Pigeonholes {
 public:
  // Nothing if a scan would be faster. The slots must outlive the result.
  static std::optional<Pigeonholes> where_faster(const Corpus& corpus, std::span<const Slot> slots,
                                                 float threshold);

  // The pairs of each row from `first` to `end` of the slots with the rows after it, by their left
  // rows; or nothing if there are over `most`. `poll` is called now and then, on any thread.
  [[nodiscard]] std::optional<std::vector<Pair>> find(size_t first, size_t end, size_t most,
                                                      const std::function<void()>& poll) const;

 private:
  struct Entry;
  struct Search;

  Pigeonholes(const Corpus& corpus, std::span<const Slot> slots, int distance);

  [[nodiscard]] const std::byte* row(size_t index) const {
    return corpus_.row(slots_[index]).stored();
  }
  [[nodiscard]] uint64_t key_of(const std::byte* row, size_t hand) const;
  [[nodiscard]] double share_of_pairs_compared() const;
  void search_hand(size_t hand, Search& search, std::vector<Pair>& pairs) const;
  void weigh(size_t hand, size_t left, size_t right, std::vector<Pair>& pairs) const;

  const Corpus& corpus_;
  std::span<const Slot> slots_;
  int distance_;
  size_t hands_;
  size_t bytes_;  // these two of a row
  size_t words_;
  std::vector<uint64_t> masks_;  // a row for each hand
};

}  // namespace truenear::core

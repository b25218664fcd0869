#pragma once

#include <memory>

#include "base/scratch.hpp"
#include "metadata/values.hpp"
#include "search/sweep.hpp"

namespace truenear::core {

// A tn_result together with the memory that it points to. It is written a query at a time.
class SearchResult : public tn_result, public InScratch {
 public:
  // `hits_of_each` is 0 where the number is not fixed. The corpus must last until finish().
  SearchResult(const Corpus& corpus, size_t queries, size_t hits_of_each);

  // The next query has the hits of `some`, and then those of `more`.
  void append(std::span<const Hit> some, std::span<const Hit> more = {});
  // `selves` are the rows that were the queries, if any were.
  void finish(const SweepStats& stats, std::span<const Slot> selves = {});

  // As tn_result_metadata.
  [[nodiscard]] std::unique_ptr<ValueTree> metadata(size_t first, size_t count) const;

 private:
  void reserve(size_t hit_count);
  void write(std::span<const Hit> hits);

  const Corpus& corpus_;
  Scratch<uint64_t> offsets_;
  Scratch<float> scores_;
  Scratch<uint8_t> provisional_;
  Scratch<Document> documents_;
  RowKeys keys_;
  KeyOutput query_ids_;
};

// Fails if k is 0.
void require_hits(size_t k);

}  // namespace truenear::core

#pragma once

#include <vector>

#include "cpu/query_codes.hpp"
#include "cpu/segment.hpp"

namespace truenear::cpu {

// A scanner's queries, coded for one segment at a time. They are kept in *places*: first those that
// scan the short codes, then those that rest from them because they pruned too little.
class QueryGroup {
 public:
  QueryGroup(const Session& session, const float* queries, size_t count);

  // `short_codes` may be null.
  void encode_for(const Segment& segment, const ShortStore::Codes* short_codes);

  [[nodiscard]] size_t size() const { return places_.size(); }
  [[nodiscard]] uint32_t query_at(size_t place) const { return places_[place].query; }
  [[nodiscard]] size_t short_count() const { return short_count_; }
  QueryCodes& full() { return full_; }
  QueryCodes& shortened() { return short_; }
  // Sets the thresholds of these places, from a cutoff for each query.
  void take_cutoffs(QueryCodes& codes, size_t first, size_t end, const double* cutoffs) const {
    for (size_t place = first; place < end; ++place)
      codes.set_cutoff(place, cutoffs[query_at(place)]);
  }

  // Moves it behind the short ones, in exchange for the last of them. Each failure in a row doubles
  // the turns that it stays there.
  void rest(size_t place);
  void note_success(size_t place) { places_[place].failures = 0; }
  // Ends a turn: brings back those whose rest is over.
  void wake();

 private:
  struct Place {
    uint32_t query;
    uint32_t failures = 0;
    uint32_t turns_to_rest = 0;
    bool has_short_codes = false;
  };

  void swap(size_t one, size_t other);

  const Session& session_;
  const float* queries_;
  codes::Encoder encoder_;
  std::vector<Place> places_;
  size_t short_count_ = 0;
  QueryCodes full_;
  QueryCodes short_;
};

}  // namespace truenear::cpu

#ifndef TRUENEAR_CPP_RESULT_HPP
#define TRUENEAR_CPP_RESULT_HPP

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "call.hpp"
#include "error.hpp"
#include "index_iterator.hpp"
#include "key.hpp"
#include "keys.hpp"
#include "shared_span.hpp"
#include "value.hpp"

TRUENEAR_NAMESPACE_BEGIN

struct Hit {
  Key id;
  float score = 0;
  Key label;
  bool provisional = false;  // whether the row is in the annex
};

// The hits of one query: best first, equal scores by rising id.
class Hits {
 public:
  using value_type = Hit;
  using const_iterator = detail::IndexIterator<Hits, Hit>;

  // `provisional` may be empty if no hit is.
  Hits(Keys ids, SharedSpan<float> scores, Keys labels, SharedSpan<std::uint8_t> provisional = {})
      : ids_(std::move(ids)),
        scores_(std::move(scores)),
        labels_(std::move(labels)),
        provisional_(std::move(provisional)) {}

  [[nodiscard]] std::size_t size() const { return scores_.size(); }
  [[nodiscard]] bool empty() const { return scores_.empty(); }
  [[nodiscard]] const_iterator begin() const { return {this, 0}; }
  [[nodiscard]] const_iterator end() const { return {this, size()}; }
  // Throws InputError if the rank is out of range.
  Hit operator[](std::size_t rank) const {
    return {ids_[rank], scores_[rank], labels_[rank],
            !provisional_.empty() && provisional_[rank] != 0};
  }

  [[nodiscard]] Keys ids() const { return ids_; }
  [[nodiscard]] SharedSpan<float> scores() const { return scores_; }
  [[nodiscard]] Keys labels() const { return labels_; }

 private:
  Keys ids_;
  SharedSpan<float> scores_;
  Keys labels_;
  SharedSpan<std::uint8_t> provisional_;
};

struct Stats {
  std::uint64_t rows_scanned = 0;   // eligible rows times queries
  std::uint64_t rows_rescored = 0;  // of those, how many needed the defined score
  std::size_t threads = 0;          // how many the call was spread over
  std::string kernel;               // the scan kernel that ran
  double codes_read = 0;          // the share of the gallery's codes that a query read, from 0 to 1
  std::uint64_t round_trips = 0;  // how often the host waited for a device
};

// The answer to a search: one Hits for each query. It is immutable, and its copies and parts share
// one block of memory, which lives until the last of them is gone.
class Result {
 public:
  using value_type = Hits;
  using const_iterator = detail::IndexIterator<Result, Hits>;

  // Takes ownership.
  explicit Result(tn_result* result) : result_(result, TRUENEAR_CALL(tn_result_free)) {}

  // The number of queries.
  [[nodiscard]] std::size_t size() const { return result_->query_count; }
  [[nodiscard]] bool empty() const { return size() == 0; }
  [[nodiscard]] const_iterator begin() const { return {this, 0}; }
  [[nodiscard]] const_iterator end() const { return {this, size()}; }
  // Throws InputError if the query is out of range.
  Hits operator[](std::size_t query) const {
    detail::check_index(query, size());
    const std::size_t first = result_->offsets[query];
    const std::size_t last = result_->offsets[query + 1];
    return {ids().slice(first, last),
            {result_, result_->scores + first, last - first},
            labels().slice(first, last),
            provisional_among(first, last)};
  }

  // The hits of every query after a top-k search: min(k, eligible rows). 0 after a range search.
  [[nodiscard]] std::size_t columns() const { return result_->columns; }

  // All hits, flat: those of query i are entries offsets()[i] to offsets()[i + 1].
  [[nodiscard]] SharedSpan<std::uint64_t> offsets() const {
    return {result_, result_->offsets, size() + 1};
  }
  [[nodiscard]] Keys ids() const { return {result_, result_->ids}; }
  [[nodiscard]] SharedSpan<float> scores() const {
    return {result_, result_->scores, result_->offsets[size()]};
  }
  [[nodiscard]] Keys labels() const { return {result_, result_->labels}; }
  // 1 for each hit that is in the annex. It is empty if the annex was.
  [[nodiscard]] SharedSpan<std::uint8_t> provisional() const {
    return provisional_among(0, result_->offsets[size()]);
  }
  // After neighbors, the row that each query is; otherwise empty.
  [[nodiscard]] Keys query_ids() const { return {result_, result_->query_ids}; }
  // Reads the metadata of one query's hits, as it was at the search: a list with an object for
  // each, or null where that has since been erased from the file.
  [[nodiscard]] Value metadata(std::size_t query) const {
    detail::check_index(query, size());
    const std::size_t first = result_->offsets[query];
    return detail::take_value([&](tn_value** found) {
      return TRUENEAR_CALL(tn_result_metadata)(result_.get(), first,
                                               result_->offsets[query + 1] - first, found);
    });
  }

  [[nodiscard]] Stats stats() const {
    return {result_->rows_scanned, result_->rows_rescored, result_->threads,
            result_->kernel,       result_->codes_read,    result_->round_trips};
  }

 private:
  [[nodiscard]] SharedSpan<std::uint8_t> provisional_among(std::size_t first,
                                                           std::size_t last) const {
    if (result_->provisional == nullptr) return {};
    return {result_, result_->provisional + first, last - first};
  }

  std::shared_ptr<const tn_result> result_;
};

TRUENEAR_NAMESPACE_END

#endif

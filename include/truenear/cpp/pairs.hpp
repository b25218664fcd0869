#ifndef TRUENEAR_CPP_PAIRS_HPP
#define TRUENEAR_CPP_PAIRS_HPP

#include <cstddef>
#include <memory>
#include <optional>
#include <utility>

#include "call.hpp"
#include "index_iterator.hpp"
#include "key.hpp"
#include "keys.hpp"
#include "native_options.hpp"
#include "shared_span.hpp"

TRUENEAR_NAMESPACE_BEGIN

// From Gallery::pairs, the left id is the lower one.
struct Pair {
  Key left_id;
  Key right_id;
  float score = 0;
  Key left_label;
  Key right_label;
};

// Pairs of rows; from Gallery::pairs, best first and then by ids. Its copies and parts share memory
// as a Result's do.
class Pairs {
 public:
  using value_type = Pair;
  using const_iterator = detail::IndexIterator<Pairs, Pair>;

  // Takes ownership.
  explicit Pairs(tn_pairs* pairs) : pairs_(pairs, TRUENEAR_CALL(tn_pairs_free)) {}

  [[nodiscard]] std::size_t size() const { return pairs_->count; }
  [[nodiscard]] bool empty() const { return size() == 0; }
  [[nodiscard]] const_iterator begin() const { return {this, 0}; }
  [[nodiscard]] const_iterator end() const { return {this, size()}; }
  // Throws InputError if the index is out of range.
  Pair operator[](std::size_t index) const {
    return {left_ids()[index], right_ids()[index], scores()[index], left_labels()[index],
            right_labels()[index]};
  }

  [[nodiscard]] Keys left_ids() const { return {pairs_, pairs_->left_ids}; }
  [[nodiscard]] Keys right_ids() const { return {pairs_, pairs_->right_ids}; }
  [[nodiscard]] SharedSpan<float> scores() const { return {pairs_, pairs_->scores, size()}; }
  [[nodiscard]] Keys left_labels() const { return {pairs_, pairs_->left_labels}; }
  [[nodiscard]] Keys right_labels() const { return {pairs_, pairs_->right_labels}; }

 private:
  std::shared_ptr<const tn_pairs> pairs_;
};

// Both are in the gallery's order of their left rows. The right row is the best earlier one that is
// kept.
struct Duplicates {
  Pairs drops;    // each left row duplicates a kept row of its own label
  Pairs clashes;  // each left row is kept, though it is near a kept row of another label
};

namespace detail {

inline Pairs find_pairs(const tn_gallery* gallery, float threshold, tn_pair_cursor* cursor,
                        const SurveyOptions& options) {
  return Pairs(
      survey<tn_pairs>(TRUENEAR_CALL(tn_gallery_pairs), options, gallery, threshold, cursor));
}

inline Duplicates find_duplicates(const tn_gallery* gallery, float threshold,
                                  const SurveyOptions& options) {
  std::optional<Pairs> drops;
  const auto call = [&](const tn_survey_options* native, tn_pairs** clashes) {
    tn_pairs* dropped = nullptr;
    const tn_status status =
        TRUENEAR_CALL(tn_gallery_duplicates)(gallery, threshold, native, &dropped, clashes);
    if (status == TN_OK) drops.emplace(dropped);
    return status;
  };
  Pairs clashes(survey<tn_pairs>(call, options));
  return {*std::move(drops), std::move(clashes)};
}

}  // namespace detail

// Reads a gallery's pairs in bounded memory. It holds no lock between pages, and must not be used
// once its gallery is destroyed.
class [[nodiscard]] PairPages {
 public:
  PairPages(const tn_gallery* gallery, float threshold, SurveyOptions options)
      : gallery_(gallery), threshold_(threshold), options_(std::move(options)) {}

  // Nothing after the last page. A page is ordered in itself, may be empty, and has at most about a
  // million pairs or one row's. Throws InputError if rows were added or removed since the first.
  std::optional<Pairs> next() {
    if (cursor_.done != 0) return std::nullopt;
    return detail::find_pairs(gallery_, threshold_, &cursor_, options_);
  }
  [[nodiscard]] double share_done() const { return cursor_.share_done; }

 private:
  const tn_gallery* gallery_;
  float threshold_;
  SurveyOptions options_;
  tn_pair_cursor cursor_{};
};

TRUENEAR_NAMESPACE_END

#endif

#ifndef TRUENEAR_CPP_ANNEX_HPP
#define TRUENEAR_CPP_ANNEX_HPP

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "call.hpp"
#include "error.hpp"
#include "keys.hpp"
#include "matrix_view.hpp"
#include "native_options.hpp"
#include "options.hpp"
#include "reason.hpp"
#include "rows.hpp"

TRUENEAR_NAMESPACE_BEGIN

// Admits a vector only if the permanent rows alone identify it as its label. The row then names a
// query only where it meets this threshold too.
struct PromotionPolicy {
  float threshold;  // has no default, so that leaving it out draws a compiler warning
  float margin = 0;
  // A vector that scores this well against any row of its label, provisional or not, adds nothing.
  // 0: nine tenths of the way from the threshold to a perfect score, which dot does not have.
  float duplicate_threshold = 0;
  // Provisional rows. 0: 16.
  std::size_t most_per_label = 0;
};

struct PromoteOptions {
  // Default: the next default ids, or "annex-0", "annex-1"... where ids are strings.
  std::optional<Keys> ids = std::nullopt;
  // Default: every vector is promoted, and needs a label.
  std::optional<PromotionPolicy> policy = std::nullopt;
  // The model that made the vectors; an InputError if the gallery names another.
  std::optional<std::string> model = std::nullopt;
  Progress progress = nullptr;
};

// What became of each vector that was offered to the annex.
class Promotions {
 public:
  // Takes ownership.
  explicit Promotions(tn_promotions* promotions)
      : promotions_(promotions, TRUENEAR_CALL(tn_promotions_free)) {}

  [[nodiscard]] std::size_t size() const { return promotions_->count; }
  // Reason::match where the vector was promoted.
  [[nodiscard]] std::vector<Reason> reasons() const {
    return detail::copy_reasons(promotions_->reasons, size());
  }
  // No value where it was not.
  [[nodiscard]] Keys ids() const { return {promotions_, promotions_->ids}; }

 private:
  std::shared_ptr<const tn_promotions> promotions_;
};

// A gallery's provisional rows. search, search_range and identify see them; no other call does, and
// no file, until they are committed. A row goes, or changes its label, with those that it leans on.
//
// This object only refers to its gallery, and must not be used once that is destroyed.
class ConstAnnex {
 public:
  explicit ConstAnnex(const tn_gallery* gallery) : gallery_(gallery) {}

  [[nodiscard]] std::size_t size() const { return detail::describe(gallery_).annex_size; }
  [[nodiscard]] bool empty() const { return size() == 0; }
  // In the order of their promotion.
  [[nodiscard]] Rows rows() const {
    tn_rows* rows = nullptr;
    detail::check(TRUENEAR_CALL(tn_annex_get)(gallery_, detail::all_fields(), &rows));
    return Rows(rows);
  }

 private:
  const tn_gallery* gallery_;
};

// The same, with the calls that change it. A gallery that is open for reading only can do all but
// commit.
class Annex : public ConstAnnex {
 public:
  explicit Annex(tn_gallery* gallery) : ConstAnnex(gallery), gallery_(gallery) {}

  // One label for each vector. The very next call sees the new rows.
  Promotions promote(const MatrixView& vectors, const Keys& labels,
                     const PromoteOptions& options = {}) {
    const PromotionPolicy given = options.policy.value_or(PromotionPolicy{0});
    const tn_promotion_policy policy{sizeof policy,        given.threshold,
                                     given.margin,         given.duplicate_threshold,
                                     given.most_per_label, 0};
    tn_promotions* promotions = nullptr;
    detail::call_with_rows(vectors, options, [&](const tn_write_options* native) {
      return TRUENEAR_CALL(tn_annex_promote)(
          gallery_, vectors.native(), detail::or_null(options.ids), labels.native(),
          options.policy ? &policy : nullptr, native, &promotions);
    });
    return Promotions(promotions);
  }

  // Makes them all permanent, with their ids, as one change. An InputError inside a transaction.
  void commit(const WriteOptions& options = {}) {
    detail::call_with_options(options.progress, [&](const tn_write_options* native) {
      return TRUENEAR_CALL(tn_annex_commit)(gallery_, native);
    });
  }

  // Their ids are not given out again.
  void clear(const WriteOptions& options = {}) {
    detail::call_with_options(options.progress, [&](const tn_write_options* native) {
      return TRUENEAR_CALL(tn_annex_clear)(gallery_, native);
    });
  }

 private:
  tn_gallery* gallery_;
};

TRUENEAR_NAMESPACE_END

#endif

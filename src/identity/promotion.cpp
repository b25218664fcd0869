#include "identity/promotion.hpp"

#include <algorithm>

#include "base/failure.hpp"
#include "identity/promotion_policy.hpp"
#include "identity/rules.hpp"

namespace truenear::core {
namespace {

// The ids of `count` rows whose caller names none. Strings are numbered by the same counter as
// integers, so that no name comes back after the annex is cleared.
class DefaultIds {
 public:
  DefaultIds(const Corpus& corpus, size_t count)
      : corpus_(corpus),
        are_strings_(corpus.id_kind() == TN_KEYS_STRING),
        next_(corpus.gallery().next_id()) {
    if (!are_strings_) static_cast<void>(corpus.gallery().default_ids(count));  // checks the range
  }

  [[nodiscard]] tn_key_kind kind() const { return are_strings_ ? TN_KEYS_STRING : TN_KEYS_INT64; }
  [[nodiscard]] uint64_t counter() const { return next_; }

  // Valid until the next call.
  Key next() {
    do {
      last_ = annex_id(next_++, kind());
    } while (are_strings_ && is_taken(last_.key()));
    return last_.key();
  }

 private:
  [[nodiscard]] bool is_taken(const Key& id) const {
    return corpus_.gallery().find(id) || (corpus_.annex() != nullptr && corpus_.annex()->find(id));
  }

  const Corpus& corpus_;
  bool are_strings_;
  uint64_t next_;
  OwnedKey last_{Key{}};
};

std::vector<tn_reason> admit_all(const KeyList& labels) {
  for (size_t index = 0; index < labels.size(); ++index) {
    if (!labels.has(index)) {
      fail_input("row ", index, " has no label; without a policy, every promoted row needs one");
    }
  }
  return std::vector<tn_reason>(labels.size(), TN_REASON_MATCH);
}

}  // namespace

std::unique_ptr<Promotions> promote(Gallery& gallery, const VectorInput& vectors,
                                    const KeyList* ids, const KeyList& labels,
                                    const tn_promotion_policy* policy, Progress& progress) {
  const Corpus corpus(gallery, Corpus::Annex::kIncluded);
  const RowStore& rows = gallery.rows();
  const size_t dim = rows.dim();
  const Scorer scorer = corpus.scorer();
  labels.require_size(vectors.size(), "rows");
  labels.require_kind(corpus.label_kind());
  if (ids != nullptr) ids->require_size(vectors.size(), "rows");
  std::vector<float> packed(vectors.size() * dim);
  vectors.copy(0, vectors.size(), packed.data(), rows.threads());
  if (policy != nullptr) require_score(rows.metric(), policy->threshold, "threshold");
  std::vector<tn_reason> reasons = policy != nullptr && policy->is_already_met == 0
                                       ? apply_policy(gallery, *policy, packed, labels, progress)
                                       : admit_all(labels);

  DefaultIds defaults(corpus, ids != nullptr ? 0 : vectors.size());
  const tn_key_kind id_kind = ids != nullptr ? ids->kind() : defaults.kind();
  auto result = std::make_unique<Promotions>(id_kind);
  KeyOutput new_ids(id_kind);
  KeyOutput new_labels(labels.kind());
  size_t count = 0;
  for (size_t index = 0; index < reasons.size(); ++index) {
    if (reasons[index] != TN_REASON_MATCH) {
      result->id_output.push_gap();
      continue;
    }
    const Key id = ids != nullptr ? (*ids)[index] : defaults.next();
    result->id_output.push(id);
    new_ids.push(id);
    new_labels.push(labels[index]);
    if (count != index) std::copy_n(&packed[index * dim], dim, &packed[count * dim]);
    ++count;
  }
  result->reason_storage = std::move(reasons);
  result->count = result->reason_storage.size();
  result->reasons = result->reason_storage.data();
  result->ids = result->id_output.finish();

  if (count == 0) return result;
  // Counted ids need no look-up, nor the index that it would build.
  const bool are_counted = ids == nullptr && id_kind == TN_KEYS_INT64;
  gallery.promote({tn_dense(packed.data(), count, dim), TN_DTYPE_FLOAT32, rows.format(), "row"},
                  are_counted ? gallery.default_ids(count)
                              : KeyList(new_ids.finish(), "ids", KeyList::Gaps::kForbidden),
                  {new_labels.finish(), "labels", KeyList::Gaps::kForbidden},
                  policy != nullptr ? scorer.flip(policy->threshold) : -INFINITY,
                  policy != nullptr ? policy->margin : 0, progress);
  gallery.reserve_ids_below(defaults.counter());
  return result;
}

}  // namespace truenear::core

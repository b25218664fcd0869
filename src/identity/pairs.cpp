#include "identity/pairs.hpp"

#include <algorithm>

#include "identity/pair_stream.hpp"
#include "identity/rules.hpp"

namespace truenear::core {
namespace {

// A page ends at either, so that results come early and writers get a turn.
constexpr size_t kPairsPerPage = size_t{1} << 16;
constexpr size_t kBatchesPerPage = 8;

void put_in_order(const Corpus& corpus, std::vector<Pair>& pairs) {
  for (Pair& pair : pairs) {
    if (corpus.id(pair.right) < corpus.id(pair.left)) std::swap(pair.left, pair.right);
  }
  std::sort(pairs.begin(), pairs.end(), [&](const Pair& one, const Pair& other) {
    if (one.grade != other.grade) return one.grade > other.grade;
    if (one.left != other.left) return corpus.id(one.left) < corpus.id(other.left);
    return corpus.id(one.right) < corpus.id(other.right);
  });
}

}  // namespace

Pairs::Pairs(const Corpus& corpus, std::span<const Pair> pairs)
    : tn_pairs{}, left_(corpus), right_(corpus) {
  const Scorer scorer = corpus.scorer();
  scores_.reserve(pairs.size());
  left_.reserve(pairs.size());
  right_.reserve(pairs.size());
  for (const Pair& pair : pairs) {
    scores_.push_back(scorer.flip(pair.grade));
    left_.push(corpus, pair.left);
    right_.push(corpus, pair.right);
  }
  count = pairs.size();
  scores = scores_.data();
  left_ids = left_.ids.finish();
  right_ids = right_.ids.finish();
  left_labels = left_.labels.finish();
  right_labels = right_.labels.finish();
}

std::unique_ptr<Pairs> find_pairs(const Gallery& gallery, const tn_survey_options& options,
                                  float threshold, tn_pair_cursor* cursor, Progress& progress) {
  require_score(gallery.rows().metric(), threshold, "threshold");
  const Corpus corpus(gallery, Corpus::Annex::kLeftOut);
  const Eligible eligible(corpus, Filters::of(options));
  PairStream stream(
      corpus, eligible, threshold,
      cursor != nullptr ? std::optional(resume(cursor, gallery.rows())) : std::nullopt, progress);
  std::vector<Pair> pairs;
  for (size_t batches = 0; !stream.is_done(); ++batches) {
    if (cursor != nullptr && (pairs.size() >= kPairsPerPage || batches == kBatchesPerPage)) break;
    stream.next(pairs);
    if (cursor == nullptr && pairs.size() > TN_MAX_HITS) throw TooManyHits{};
  }
  put_in_order(corpus, pairs);
  auto result = std::make_unique<Pairs>(corpus, pairs);
  if (cursor != nullptr) save(stream.position(), stream.share_done(), gallery.rows(), *cursor);
  return result;
}

}  // namespace truenear::core

#include "identity/pair_stream.hpp"
#include "identity/pairs.hpp"
#include "identity/rules.hpp"
#include "search/collector.hpp"

namespace truenear::core {
namespace {

// For each row, the best of some earlier rows that it is near.
class Originals {
 public:
  explicit Originals(const Corpus& corpus) : corpus_(corpus), hits_(corpus.segment_count()) {}

  [[nodiscard]] const Hit* of(Slot slot) const {
    const std::vector<Hit>& hits = hits_[slot.segment];
    return hits.empty() || hits[slot.row].grade == -INFINITY ? nullptr : &hits[slot.row];
  }

  void offer(const Pair& pair) {
    std::vector<Hit>& hits = hits_[pair.right.segment];
    hits.resize(corpus_.segment(pair.right.segment).size(), {-INFINITY, {}});
    const Hit hit{pair.grade, pair.left};
    if (BetterHit{&corpus_}(hit, hits[pair.right.row])) hits[pair.right.row] = hit;
  }

 private:
  const Corpus& corpus_;
  std::vector<std::vector<Hit>> hits_;
};

}  // namespace

// By its turn, a row has met all the earlier ones. A dropped row takes no turn, so a million copies
// of one row cost a million comparisons, where they would make half a trillion pairs.
Duplicates find_duplicates(const Gallery& gallery, const tn_survey_options& options,
                           float threshold, Progress& progress) {
  require_score(gallery.rows().metric(), threshold, "threshold");
  const Corpus corpus(gallery, Corpus::Annex::kLeftOut);
  const Eligible eligible(corpus, Filters::of(options));
  Originals of_own_label(corpus);
  Originals of_other_labels(corpus);
  const auto is_dropped = [&](Slot slot) { return of_own_label.of(slot) != nullptr; };
  std::vector<Pair> pairs;
  for (PairStream stream(corpus, eligible, threshold, Position{}, progress); !stream.is_done();
       pairs.clear()) {
    stream.next(pairs, is_dropped);
    for (const Pair& pair : pairs) {
      if (is_dropped(pair.left)) continue;
      const bool is_own = corpus.label_number(pair.left) == corpus.label_number(pair.right);
      (is_own ? of_own_label : of_other_labels).offer(pair);
    }
  }
  std::vector<Pair> clashes;
  for (const Slot slot : eligible.slots()) {
    if (const Hit* hit = of_own_label.of(slot)) {
      pairs.push_back({hit->grade, slot, hit->slot});
    } else if (const Hit* other = of_other_labels.of(slot)) {
      clashes.push_back({other->grade, slot, other->slot});
    }
  }
  return {std::make_unique<Pairs>(corpus, pairs), std::make_unique<Pairs>(corpus, clashes)};
}

}  // namespace truenear::core

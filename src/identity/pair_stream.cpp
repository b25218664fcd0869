#include "identity/pair_stream.hpp"

#include <algorithm>

#include "base/failure.hpp"

namespace truenear::core {

void PairStream::LaterRows::start(size_t first, size_t query_count) {
  RangeCollector::start(first, query_count);
  hit_count_ = 0;
}

void PairStream::LaterRows::keep(size_t query, const Hit& hit) {
  if (is_flooded()) return set_cutoff(query, kUnreachable);
  const size_t before = hits(query).size();
  RangeCollector::keep(query, hit);
  hit_count_.fetch_add(hits(query).size() - before, std::memory_order_relaxed);
}

PairStream::PairStream(const Corpus& corpus, float threshold,
                       const std::optional<Position>& position, Progress& progress)
    : corpus_(corpus),
      position_(position.value_or(Position{})),
      follows_scan_(!position),
      eligible_(corpus, {}),
      collector_(corpus, threshold, *this),
      scan_(eligible_, collector_, corpus.live_count(), progress) {
  if (position_.batch_size == 0 || position_.batch_size > scan_.batch_size()) {
    position_.batch_size = scan_.batch_size();
  }
}

double PairStream::share_after(size_t rows_done) const {
  if (rows_done >= corpus_.live_count()) return 1;
  const double left =
      1 - static_cast<double>(rows_done) / static_cast<double>(corpus_.live_count());
  return 1 - left * left;
}

void PairStream::load_batch() {
  const size_t dim = corpus_.store().dim();
  batch_.clear();
  packed_.clear();
  for (Slot turn = position_.next;
       turn.segment < corpus_.segment_count() && batch_.size() < position_.batch_size;) {
    const Segment& segment = corpus_.segment(turn.segment);
    if (turn.row >= segment.size()) {
      turn = {turn.segment + 1, 0};
      continue;
    }
    if (const Slot slot = slot_at(turn); segment.is_live(slot.row)) {
      batch_.push_back(turn);
      packed_.insert(packed_.end(), corpus_.row(slot), corpus_.row(slot) + dim);
    }
    ++turn.row;
  }
  if (batch_.empty()) fail_input("the cursor is not one that this gallery gave");
}

void PairStream::next(std::vector<Pair>& pairs) {
  do {
    load_batch();
    collector_.start(position_.rows_done, batch_.size());
    scan_.run({.queries = packed_.data(),
               .count = batch_.size(),
               .share_before = share_done(),
               .share_after = share_after(position_.rows_done + batch_.size()),
               .first_wanted = follows_scan_ ? batch_.front()
                                             : scan_.parts().first_place_after(batch_.front())});
    if (collector_.is_flooded()) {
      position_.batch_size = std::max<size_t>(1, batch_.size() / 8);
    } else if (collector_.hit_count() < kMostPairs / 4) {
      position_.batch_size = std::min(scan_.batch_size(), 2 * position_.batch_size);
    }
  } while (collector_.is_flooded());

  for (size_t query = 0; query < batch_.size(); ++query) {
    for (const Hit& hit : collector_.hits(query)) {
      pairs.push_back({hit.grade, slot_at(batch_[query]), hit.slot});
    }
  }
  position_.next = {batch_.back().segment, batch_.back().row + 1};
  position_.rows_done += batch_.size();
}

}  // namespace truenear::core

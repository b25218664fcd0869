#include "identity/pair_stream.hpp"

#include <algorithm>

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

PairStream::PairStream(const Corpus& corpus, const Eligible& eligible, float threshold,
                       const std::optional<Position>& position, Progress& progress)
    : corpus_(corpus),
      progress_(progress),
      turns_(eligible.slots()),
      holes_(Pigeonholes::where_faster(corpus, turns_, threshold)),
      follows_scan_(!position && !holes_),
      collector_(corpus, threshold, *this),
      scan_(eligible, collector_, holes_ ? 0 : turns_.size(), progress),
      batch_size_(largest_batch()) {
  if (follows_scan_) {
    for (Slot& turn : turns_) turn = turn_of(turn);
    std::ranges::sort(turns_);
  }
  if (!position) return;
  done_ = static_cast<size_t>(std::ranges::lower_bound(turns_, position->next) - turns_.begin());
  if (position->batch_size != 0) batch_size_ = std::min(batch_size_, position->batch_size);
}

std::optional<Position> PairStream::position() const {
  return is_done() ? std::nullopt : std::optional(Position{turns_[done_], batch_size_});
}

double PairStream::share_after(size_t rows_done) const {
  if (rows_done >= turns_.size()) return 1;
  const double left = 1 - static_cast<double>(rows_done) / static_cast<double>(turns_.size());
  return 1 - left * left;
}

void PairStream::next(std::vector<Pair>& pairs, const std::function<bool(Slot)>& is_needless) {
  for (;; batch_size_ = std::max<size_t>(1, batch_.size() / 8)) {
    batch_.clear();
    size_t end = done_;
    for (; end < turns_.size() && batch_.size() < batch_size_; ++end) {
      // Holes take a whole run of rows.
      const bool is_inside_run = holes_ && !batch_.empty();
      if (is_inside_run || !is_needless || !is_needless(slot_at(turns_[end])))
        batch_.push_back(turns_[end]);
    }
    const auto found = batch_.empty() ? std::vector<Pair>{}
                       : holes_       ? look_up_batch(end)
                                      : scan_batch(end);
    if (!found) continue;
    if (found->size() < kMostPairs / 4) batch_size_ = std::min(largest_batch(), 2 * batch_size_);
    pairs.insert(pairs.end(), found->begin(), found->end());
    done_ = end;
    return;
  }
}

std::optional<std::vector<Pair>> PairStream::look_up_batch(size_t end) {
  return holes_->find(end - batch_.size(), end, most_pairs(batch_.size()),
                      [&] { progress_.report(share_done()); });
}

std::optional<std::vector<Pair>> PairStream::scan_batch(size_t end) {
  std::vector<Slot> slots(batch_.size());
  std::ranges::transform(batch_, slots.begin(), [&](Slot turn) { return slot_at(turn); });
  Scratch<float> queries(slots.size() * corpus_.store().dim());
  corpus_.copy_rows(slots, queries.data());
  collector_.start(done_, slots.size());
  scan_.run({.queries = queries.data(),
             .count = slots.size(),
             .share_before = share_done(),
             .share_after = share_after(end),
             .first_wanted =
                 follows_scan_ ? batch_.front() : scan_.parts().first_place_after(batch_.front())});
  if (collector_.is_flooded()) return std::nullopt;
  std::vector<Pair> pairs;
  for (size_t query = 0; query < slots.size(); ++query) {
    for (const Hit& hit : collector_.hits(query))
      pairs.push_back({hit.grade, slots[query], hit.slot});
  }
  return pairs;
}

}  // namespace truenear::core

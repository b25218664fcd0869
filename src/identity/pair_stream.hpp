#pragma once

#include <optional>
#include <vector>

#include "identity/pigeonholes.hpp"
#include "search/cursor.hpp"
#include "search/scan.hpp"

namespace truenear::core {

// Finds every pair of eligible rows past a threshold, in bounded memory: a batch of rows at a time,
// each against the rows after it.
class PairStream {
 public:
  // With a position, the stream goes through the rows in the order of adding, and can be taken up
  // again though a layout came in between. Without one it follows the scan's order, in which it can
  // pass over more of the earlier rows.
  PairStream(const Corpus& corpus, const Eligible& eligible, float threshold,
             const std::optional<Position>& position, Progress& progress);

  [[nodiscard]] bool is_done() const { return done_ == turns_.size(); }
  [[nodiscard]] std::optional<Position> position() const;
  [[nodiscard]] double share_done() const { return share_after(done_); }

  // Appends the next batch's pairs, by their left rows: at most kMostPairs, or one row's. Those of
  // a left row that `is_needless` may be missing.
  void next(std::vector<Pair>& pairs, const std::function<bool(Slot)>& is_needless = nullptr);
  static constexpr size_t kMostPairs = size_t{1} << 20;

 private:
  class LaterRows final : public RangeCollector {
   public:
    LaterRows(const Corpus& corpus, float threshold, const PairStream& stream)
        : RangeCollector(corpus, threshold), stream_(stream) {}

    [[nodiscard]] double row_cutoff(size_t query, Slot slot) override {
      return stream_.turn_of(slot) <= stream_.batch_[query] ? kUnreachable : cutoff(query);
    }
    void start(size_t first, size_t query_count) override;
    // If so, the batch was given up.
    [[nodiscard]] bool is_flooded() const { return hit_count_ > most_pairs(stream_.batch_.size()); }

   private:
    void keep(size_t query, const Hit& hit) override;

    const PairStream& stream_;
    std::atomic<size_t> hit_count_{0};
  };

  static size_t most_pairs(size_t batch_rows) { return batch_rows > 1 ? kMostPairs : SIZE_MAX; }
  [[nodiscard]] size_t largest_batch() const { return holes_ ? turns_.size() : scan_.batch_size(); }
  [[nodiscard]] double share_after(size_t rows_done) const;
  // A row's place in the stream's order, and the other way round.
  [[nodiscard]] Slot turn_of(Slot slot) const {
    return follows_scan_ ? scan_.parts().place_of(slot) : slot;
  }
  [[nodiscard]] Slot slot_at(Slot turn) const {
    return follows_scan_ ? scan_.parts().slot_at(turn) : turn;
  }
  // Both give nothing if there are too many. The batch ends before that turn.
  std::optional<std::vector<Pair>> scan_batch(size_t end);
  std::optional<std::vector<Pair>> look_up_batch(size_t end);

  const Corpus& corpus_;
  Progress& progress_;
  std::vector<Slot> turns_;
  std::optional<Pigeonholes> holes_;
  bool follows_scan_;
  std::vector<Slot> batch_;  // as turns
  LaterRows collector_;
  Scan scan_;
  size_t done_ = 0;
  size_t batch_size_;
};

}  // namespace truenear::core

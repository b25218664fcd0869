#pragma once

#include <optional>
#include <vector>

#include "search/scan.hpp"

namespace truenear::core {

struct Pair {
  float grade;
  Slot left;
  Slot right;
};

// Finds every pair of rows past a threshold, in bounded memory: a batch of rows at a time, each
// against the rows after it.
class PairStream {
 public:
  struct Position {
    Slot next = {};  // the first row that has not had its turn
    size_t rows_done = 0;
    size_t batch_size = 0;  // 0: as large as the scan likes
  };

  // A stream that can be taken up again goes through the rows in the order of adding, since a
  // layout may come in between. Without a position it follows the scan's order, in which it can
  // pass over more of the earlier rows.
  PairStream(const Corpus& corpus, float threshold, const std::optional<Position>& position,
             Progress& progress);

  [[nodiscard]] const Scorer& scorer() const { return collector_.scorer(); }
  [[nodiscard]] const Position& position() const { return position_; }
  [[nodiscard]] bool is_done() const { return position_.rows_done >= corpus_.live_count(); }
  [[nodiscard]] double share_done() const { return share_after(position_.rows_done); }

  // Appends the next batch's pairs: at most kMostPairs, or one row's.
  void next(std::vector<Pair>& pairs);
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
    [[nodiscard]] size_t hit_count() const { return hit_count_; }
    // If so, the batch was given up.
    [[nodiscard]] bool is_flooded() const {
      return hit_count_ > kMostPairs && stream_.batch_.size() > 1;
    }

   private:
    void keep(size_t query, const Hit& hit) override;

    const PairStream& stream_;
    std::atomic<size_t> hit_count_{0};
  };

  [[nodiscard]] double share_after(size_t rows_done) const;
  // A row's place in the stream's order, and the other way round.
  [[nodiscard]] Slot turn_of(Slot slot) const {
    return follows_scan_ ? scan_.parts().place_of(slot) : slot;
  }
  [[nodiscard]] Slot slot_at(Slot turn) const {
    return follows_scan_ ? scan_.parts().slot_at(turn) : turn;
  }
  void load_batch();

  const Corpus& corpus_;
  Position position_;
  bool follows_scan_;
  std::vector<Slot> batch_;  // as turns
  std::vector<float> packed_;
  Eligible eligible_;
  LaterRows collector_;
  Scan scan_;
};

}  // namespace truenear::core

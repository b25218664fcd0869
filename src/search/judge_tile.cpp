#include <algorithm>

#include "base/bits.hpp"
#include "search/judge.hpp"

namespace truenear::core {
namespace {

// With fewer queries, a tile's rows take longer to prepare than to check one by one.
constexpr size_t kLeastTileQueries = 4;
constexpr size_t kAtOnce = TileCheck::kQueriesAtOnce;

}  // namespace

std::span<const Candidate> Judge::check_tile(const std::array<Slot, kTileRows>& slots,
                                             std::span<const tn_undecided> undecided) {
  survivors_.clear();
  uint32_t present = 0;
  for (const tn_undecided& some : undecided) present |= some.rows;
  if (undecided.size() < kLeastTileQueries || present == 0 || !checks_) {
    for (const tn_undecided& some : undecided) {
      for_each_bit(some.rows, [&](uint32_t row) {
        survivors_.push_back({kUnreachable, {slots[row], some.query}});
      });
    }
    return survivors_;
  }
  if (!tile_check_)
    tile_check_.emplace(corpus_.store().metric(), dim_, corpus_.store().scoring_isa());
  std::array<const float*, kTileRows> rows{};
  if (widens_) widened_.resize(std::max(widened_.size(), kTileRows * dim_));
  for_each_bit(present, [&](uint32_t row) { corpus_.ask_for(slots[row]); });
  for_each_bit(present, [&](uint32_t row) { corpus_.row(slots[row]).prefetch(); });
  for_each_bit(present, [&](uint32_t row) {
    const RowView stored = corpus_.row(slots[row]);
    if (widens_) stored.copy(1, &widened_[row * dim_]);
    rows[row] = widens_ ? &widened_[row * dim_] : reinterpret_cast<const float*>(stored.stored());
  });
  tile_check_->load(rows, present);
  tally_.fetched += static_cast<uint64_t>(std::popcount(present));
  tally_.tiled += kTileRows * undecided.size();

  // The anchor's copies have its merit, so all lose a tie if the one with the lowest id does.
  const uint32_t copies = tile_check_->copies();
  std::optional<Slot> first_copy;
  for_each_bit(copies, [&](uint32_t row) {
    if (!first_copy || collector_.better()({0, slots[row]}, {0, *first_copy}))
      first_copy = slots[row];
  });
  std::array<tn_undecided, kAtOnce> waiting{};
  size_t count = 0;
  for (tn_undecided some : undecided) {
    State& state = prepared(some.query);
    if (std::exchange(state.anchor, tile_check_->anchor_number()) != tile_check_->anchor_number())
      state.anchor_merit = collector_.scorer().merit(state.query, tile_check_->anchor());
    if (first_copy && is_beaten(state, state.anchor_merit, *first_copy)) some.rows &= ~copies;
    if (some.rows != 0) waiting[count++] = some;
    if (count == kAtOnce) keep_reaching(slots, std::span(waiting).first(std::exchange(count, 0)));
  }
  keep_reaching(slots, std::span(waiting).first(count));
  return survivors_;
}

void Judge::keep_reaching(const std::array<Slot, kTileRows>& slots,
                          std::span<const tn_undecided> some) {
  std::array<TileCheck::Question, kAtOnce> questions;
  for (size_t index = 0; index < some.size(); ++index) {
    const State& state = states_[some[index].query];
    TileCheck::Question& question = questions[index];
    question.query = state.query;
    question.anchor_merit = state.anchor_merit;
    question.cutoff = cutoff(some[index].query);
    question.rows = some[index].rows;
  }
  tile_check_->answer(std::span(questions).first(some.size()));
  for (size_t index = 0; index < some.size(); ++index) {
    for_each_bit(questions[index].rows, [&](uint32_t row) {
      survivors_.push_back(
          {questions[index].bounds[row], PairKey(slots[row], some[index].query).as_checked()});
    });
  }
}

}  // namespace truenear::core

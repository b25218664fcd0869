#include "search/cursor.hpp"

#include <bit>
#include <cstring>

#include "base/failure.hpp"

namespace truenear::core {
namespace {

// What tn_pair_cursor::state holds. It counts rows, since a file that compacts itself moves them,
// though it keeps their order.
struct State {
  uint64_t revision;
  uint64_t live_rows_before;
  uint64_t batch_size;
  uint64_t unused = 0;
};

}  // namespace

Position resume(const tn_pair_cursor* cursor, const RowStore& rows) {
  const State state = cursor != nullptr ? std::bit_cast<State>(cursor->state) : State{};
  if (state.live_rows_before == 0) return {};
  if (state.revision != rows.revision())
    fail_input("rows were added, removed or moved while the gallery's pages were being read");
  Slot next{static_cast<uint32_t>(rows.segment_count()), 0};
  uint64_t ordinal = 0;
  rows.for_each_live([&](Slot slot) { next = ordinal++ == state.live_rows_before ? slot : next; });
  return {next, static_cast<size_t>(state.batch_size)};
}

void save(const std::optional<Position>& position, double share_done, const RowStore& rows,
          tn_pair_cursor& cursor) {
  State state{rows.revision(), 0, position ? position->batch_size : 0};
  rows.for_each_live(
      [&](Slot slot) { state.live_rows_before += !position || slot < position->next ? 1U : 0U; });
  static_assert(sizeof(state) == sizeof(cursor.state));
  std::memcpy(cursor.state, &state, sizeof(state));
  cursor.done = position ? 0 : 1;
  cursor.share_done = share_done;
}

}  // namespace truenear::core

#include "gpu/trip.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace truenear::gpu {
namespace {

// In candidates. A list holds about seven for each row that is wanted, times the rounds' growth.
constexpr size_t kLeastListRoom = size_t{1} << 18;
constexpr size_t kMostListRoom = size_t{1} << 22;
constexpr size_t usual_list(size_t depth) { return 3776 + 32 * depth; }
// This many come back with the counters, which mostly saves a second trip.
constexpr size_t usual_results(size_t members, size_t depth) {
  return 2048 + members * (32 + 24 * depth);
}

// With few queries a round costs its launches, so there are few rounds; with many it costs the rows
// that it lists, so the thresholds are renewed more often.
constexpr size_t kFewMembers = 8;
struct Growth {
  size_t first_turns;
  double factor;
};
constexpr Growth kFewMembersGrowth{16, 32};
constexpr Growth kManyMembersGrowth{4, 4};

// Where each round ends. All grow by one factor, which a list's capacity limits.
std::vector<size_t> round_ends(size_t turns, size_t depth, size_t capacity, Growth growth) {
  const auto real = [](size_t count) { return static_cast<double>(count); };
  const double ratio = real(turns) / real(std::max(growth.first_turns, 4 * depth / kTileRows));
  std::vector<size_t> ends;
  if (depth != 0 && ratio >= 2) {
    const double factor = std::clamp(real(capacity) / real(8 * depth), 2.0, growth.factor);
    const auto rounds = static_cast<size_t>(std::log(ratio) / std::log(factor) + 0.8);
    for (size_t left = rounds; left > 0; --left)
      ends.push_back(static_cast<size_t>(real(turns) / std::pow(ratio, real(left) / real(rounds))));
  }
  ends.push_back(turns);
  return ends;
}

// Golden-ratio strides spread any first few turns evenly.
size_t stride_for(size_t tile_count) {
  size_t stride = std::max<size_t>(1, tile_count * 382 / 1000);
  while (std::gcd(stride, tile_count) != 1) ++stride;
  return stride;
}

}  // namespace

// One tile's rows always fit, for all the members.
Course::Course(const TileTable& tiles, size_t dimension, size_t query_count, size_t wanted)
    : table(tiles),
      dim(dimension),
      depth(wanted),
      most_members(core::divide_up(
          query_count,
          core::divide_up(query_count, std::max<size_t>(1, kMostListRoom / usual_list(depth))))),
      list_room(
          std::min(std::clamp(most_members * usual_list(depth), kLeastListRoom, kMostListRoom),
                   most_members * table.tile_count() * kTileRows)),
      result_room(std::max(list_room / 4,
                           std::min(list_room, kLeastListRoom / 4 + most_members * kTileRows))),
      table_at(table.bases().size() * query_count * query_words(dim)),
      members_at(core::round_up(table_at + table.word_count(), kWords<Member>) + kWords<Counters>),
      end_at(members_at + most_members * kWords<Member> + result_room * kWords<Candidate>) {}

void Trip::run(const LoadedKernel& scan, const LoadedKernel& select) const {
  Stream& stream = *lane.stream;
  counters() = {};
  lane.exchange.upload(stream, course.uploaded, results_at());
  course.uploaded = course.members_at - kWords<Counters>;

  const size_t turns = end_tile - first_tile;
  const Growth growth = member_count <= kFewMembers ? kFewMembersGrowth : kManyMembersGrowth;
  size_t done = 0;
  for (const size_t end : round_ends(turns, course.depth, capacity(), growth)) {
    take_turns(scan, std::exchange(done, end), end);
    select.launch(
        stream, 1, member_count,
        {&lane.exchange.buffer(), &*lane.lists, word(course.members_at), word(member_count),
         word(capacity()), word(std::min<size_t>(course.depth, UINT32_MAX)),
         word(end == turns ? course.result_room : 0)});
  }

  const auto end_of = [&](size_t results) {
    return results_at() + std::min(results, course.result_room) * kWords<Candidate>;
  };
  const size_t usual_end = end_of(usual_results(member_count, course.depth));
  lane.exchange.download(stream, course.uploaded, usual_end);
  lane.wait();
  if (end_of(counters().results) > usual_end) {
    lane.exchange.download(stream, usual_end, end_of(counters().results));
    lane.wait();
  }
  require_sane_results();
}

// Each reach takes its share of the turns. Their phases differ, so that a few turns go to a few.
void Trip::take_turns(const LoadedKernel& scan, size_t first_turn, size_t end_turn) const {
  const TileTable& table = course.table;
  const Buffer* exchange = &lane.exchange.buffer();
  const size_t turns = end_tile - first_tile;
  size_t phase = 0;
  for (const TileTable::Reach& reach : table.reaches()) {
    const size_t low = std::max(first_tile, reach.first_run * table.span());
    const size_t high = std::clamp(reach.end_run * table.span(), low, std::max(low, end_tile));
    phase = (phase + turns * 618 / 1000) % turns;
    const size_t first = (first_turn * (high - low) + phase) / turns;
    const size_t end = (end_turn * (high - low) + phase) / turns;
    if (first == end) continue;
    scan.launch(*lane.stream, (end - first) * kTileRows, member_count,
                {reach.parts, exchange, exchange, &*lane.lists, word(course.members_at),
                 word(member_count), word(capacity()), word(step_count(course.dim)),
                 word(course.table_at), word(table.span()), word(low), word(high - low),
                 word(course.depth != 0 ? stride_for(high - low) : 1), word(first)});
  }
}

// A faulty device or module must not make the host read outside its memory.
void Trip::require_sane_results() const {
  const size_t room = std::min<size_t>(course.result_room, counters().results);
  for (const Member& member : members()) {
    if (member.overflow == 0 ? size_t{member.first_result} + member.count > room
                             : end_tile - first_tile == 1)
      core::fail(TN_ERROR_BACKEND, "the device reported more rows than it was given");
  }
}

}  // namespace truenear::gpu

// One round trip: some queries go up, the device scans some tiles for them, raising its own
// thresholds as it goes, and one list of candidates comes back.
#pragma once

#include "gpu/tile_table.hpp"

namespace truenear::gpu {

// What is known to the trips over one table. The lane's exchange holds the coded queries, the
// table, the counters, the members and the results, in that order.
struct Course {
  // Has room for the members of a trip and their candidates; `wanted` is the request's depth.
  Course(const TileTable& tiles, size_t dimension, size_t query_count, size_t wanted);

  const TileTable& table;
  size_t dim;
  size_t depth;
  size_t most_members;
  size_t list_room;  // these two in candidates, for all members together
  size_t result_room;
  size_t table_at;
  size_t members_at;
  size_t end_at;
  size_t uploaded = 0;  // words of the exchange that the device has already
};

struct Trip {
  // Fill these in first, with their queries and thresholds.
  [[nodiscard]] std::span<Member> members() const {
    return {lane.exchange.host<Member>(course.members_at), member_count};
  }
  void run(const LoadedKernel& scan, const LoadedKernel& select) const;

  [[nodiscard]] size_t capacity() const {
    return std::min(course.list_room / member_count, course.result_room);
  }
  [[nodiscard]] Counters& counters() const {
    return *lane.exchange.host<Counters>(course.members_at - kWords<Counters>);
  }
  // For a member without an overflow.
  [[nodiscard]] std::span<Candidate> results(const Member& member) const {
    return {lane.exchange.host<Candidate>(results_at()) + member.first_result, member.count};
  }

  Lane& lane;
  Course& course;
  size_t member_count;
  size_t first_tile;
  size_t end_tile;

 private:
  [[nodiscard]] size_t results_at() const {
    return course.members_at + member_count * kWords<Member>;
  }
  void take_turns(const LoadedKernel& scan, size_t first_turn, size_t end_turn) const;
  void require_sane_results() const;
};

}  // namespace truenear::gpu

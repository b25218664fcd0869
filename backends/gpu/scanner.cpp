#include "gpu/scanner.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "plugin/host_threads.hpp"

namespace truenear::gpu {
namespace {

// Of tiles times members, so that neither a launch nor a counter is too large.
constexpr size_t kMostTurns = size_t{1} << 24;
constexpr size_t kCandidatesPerThread = 512;

}  // namespace

Scanner::Scanner(Session& session, const float* queries, size_t query_count,
                 const LoadedKernel* kernel)
    : session_(session),
      queries_(queries),
      query_count_(query_count),
      kernel_(kernel),
      lane_(session.lanes) {}

tn_status Scanner::scan(const tn_scan_request& request) {
  request_ = &request;
  if (tiles_seen_ == 0) {
    core_raises_cutoffs_ =
        request.depth == 0 &&
        std::count(request.cutoffs, request.cutoffs + query_count_, -HUGE_VAL) != 0;
  }
  const size_t dim = session_.coding.dim;
  const size_t basis_words = query_count_ * query_words(dim);
  std::vector<uint32_t> all(query_count_);
  std::iota(all.begin(), all.end(), 0);
  lane_->busy = true;
  lane_->waits = 0;
  for (size_t block = 0; block < request.block_count && status_ == TN_OK;) {
    const TileTable table(*lane_, {request.blocks, request.block_count}, block,
                          1 + kSlabBytes / sizeof(uint32_t) / basis_words, basis_words);
    Course course(table, dim, query_count_, request.depth);
    prepare(course);
    const size_t seen = tiles_seen_;
    for (size_t first = 0; first < query_count_; first += course.most_members) {
      tiles_seen_ = seen;
      cover(course,
            std::span(all).subspan(first, std::min(course.most_members, query_count_ - first)), 0,
            table.tile_count(), kMostTurns / course.most_members, SIZE_MAX);
    }
    block = table.end_block();
  }
  lane_->busy = false;
  if (request.round_trips != nullptr) *request.round_trips += lane_->waits;
  return status_;
}

void Scanner::prepare(Course& course) {
  Lane& lane = *lane_;
  lane.lists.reserve(lane.device, course.list_room * sizeof(Candidate));
  const bool has_grown = lane.exchange.reserve(lane.device, course.end_at * sizeof(uint32_t));
  uint32_t* words = lane.exchange.host<uint32_t>();
  if (has_grown || coded_for_ != course.table.bases()) {
    coded_for_ = course.table.bases();
    bases_ = code_queries(session_.coding, coded_for_, queries_, query_count_,
                          std::max<size_t>(1, request_->threads), words);
  } else {
    course.uploaded = course.table_at;
  }
  course.table.write(words, course.table_at);
  floors_.assign(query_count_, -INFINITY);
}

// NOLINTNEXTLINE(misc-no-recursion): each level halves the queries or the tiles
void Scanner::cover(Course& course, std::span<const uint32_t> queries, size_t first_tile,
                    size_t end_tile, size_t longest_step, size_t step) {
  step = std::min(step, longest_step);
  while (first_tile < end_tile && status_ == TN_OK) {
    // Trips grow as the core's cutoffs tighten, so that few rows ever cross the bus.
    if (core_raises_cutoffs_)
      step = std::min(step, queries.size() <= 4 ? 16 + 31 * tiles_seen_ : 2 + 3 * tiles_seen_);
    const size_t tiles = std::min(step, end_tile - first_tile);
    const Trip trip{*lane_, course, queries.size(), first_tile, first_tile + tiles};
    std::ranges::transform(queries, trip.members().begin(), [&](uint32_t query) {
      const auto least = static_cast<float>(request_->cutoffs[query] - bases_[query]);
      return Member{.query = query, .threshold = std::max(least, floors_[query])};
    });
    trip.run(kernel_ != nullptr ? *kernel_ : session_.kernels.scan(queries.size()),
             session_.kernels.select());
    const uint64_t lap_values = cpu::kPanelRows * course.dim / lap_count(course.dim);
    *request_->values_read -=
        std::min(*request_->values_read, lap_values * trip.counters().laps_skipped);

    std::vector<uint32_t> overflowed;
    size_t found = 1;
    for (size_t index = 0; index < queries.size(); ++index) {
      const Member& member = trip.members()[index];
      floors_[queries[index]] = member.threshold;
      found += std::max(member.overflow, member.count);
      if (member.overflow != 0) overflowed.push_back(queries[index]);
    }
    report(trip, queries);
    // By this trip's rate, so many tiles would half fill the results.
    step = std::clamp<size_t>(tiles * course.result_room / (2 * found), 1, longest_step);
    const size_t seen = tiles_seen_ + tiles;
    if (!overflowed.empty()) {
      // Fewer queries have more room each, and with a depth the thresholds have risen meanwhile.
      const bool are_few = 2 * overflowed.size() <= queries.size();
      *request_->values_read += tiles * kTileRows * course.dim * overflowed.size();
      cover(course, overflowed, first_tile, first_tile + tiles, are_few ? tiles : (tiles + 1) / 2,
            are_few || course.depth != 0 ? SIZE_MAX : step);
    }
    tiles_seen_ = seen;
    first_tile += tiles;
  }
}

void Scanner::report(const Trip& trip, std::span<const uint32_t> queries) {
  const size_t slice = request_->threads > 1 ? request_->slice_queries : query_count_;
  const auto start_of = [&](size_t index) {
    return static_cast<size_t>(std::ranges::lower_bound(queries, index * slice) - queries.begin());
  };
  const size_t threads =
      std::min(request_->threads, 1 + trip.counters().results / kCandidatesPerThread);
  plugin::parallel_for(
      session_.coding.host, core::divide_up(query_count_, slice), threads,
      [&](size_t index) { report_slice(trip, queries, start_of(index), start_of(index + 1)); });
}

// Each query's best go first. Their scores raise the cutoff, which most of the rest then miss.
void Scanner::report_slice(const Trip& trip, std::span<const uint32_t> queries, size_t first,
                           size_t end) {
  std::array<tn_candidate, 1024> held;
  size_t count = 0;
  const auto flush = [&] {
    const bool is_wanted = count != 0 && status_ == TN_OK;
    const tn_status status =
        is_wanted ? request_->report(request_->context, held.data(), count) : TN_OK;
    if (status != TN_OK) status_ = status;
    count = 0;
  };
  const size_t last_row = trip.end_tile * kTileRows - 1;
  for (const bool takes_best : {true, false}) {
    for (size_t index = first; index < end; ++index) {
      if (trip.members()[index].overflow != 0) continue;
      const uint32_t query = queries[index];
      const std::span<Candidate> all = trip.results(trip.members()[index]);
      const size_t best = std::min(all.size(), request_->depth);
      if (takes_best && best != 0)
        std::ranges::nth_element(all, all.begin() + static_cast<ptrdiff_t>(best), std::greater(),
                                 &Candidate::margin);
      for (const Candidate& one : takes_best ? all.first(best) : all.subspan(best)) {
        const double bound = bases_[query] + one.margin;
        if (bound < request_->cutoffs[query]) continue;
        held[count] = {.bound = bound, .query = query, .excess = one.width / 2};
        trip.course.table.locate(word(std::min<size_t>(one.row, last_row)), held[count]);
        if (++count == held.size()) flush();
      }
    }
    flush();
  }
}

}  // namespace truenear::gpu

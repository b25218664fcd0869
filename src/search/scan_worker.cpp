#include "search/scan_worker.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/bits.hpp"
#include "base/last_error.hpp"
#include "base/radix_sort.hpp"

namespace truenear::core {
namespace {

void require_whole_run(uint32_t first_row) {
  if (first_row % kTileRows != 0)
    fail(TN_ERROR_BACKEND,
         "the back end named a run of rows that does not start at a multiple of 32");
}

}  // namespace

Scan::Worker::Worker(Scan& scan, const Batch& batch, size_t group_index, Group& group)
    : scan_(scan),
      first_query_(group_index * scan.plan_.group_size),
      count_(std::min(scan.plan_.group_size, batch.count - first_query_)),
      queries_(batch.queries + first_query_ * scan.rows_.dim()),
      cutoffs_(count_),
      suggested_(group.suggested, count_) {
  const size_t size = scan.plan_.slice_size;
  for (size_t first = 0; first < count_; first += size) {
    slices_.push_back(std::make_unique<Slice>(
        scan.collector_, queries_ + first * scan.rows_.dim(), first_query_ + first,
        std::span(cutoffs_).subspan(first, std::min(size, count_ - first))));
  }
  if (scan.plan_.route != Route::kUnseen) scanner_ = session().new_scanner(queries_, count_);
}

void Scan::Worker::take_suggestions(size_t first_block, size_t end_block,
                                    SuggestedRows::List& suggested) {
  suggesting_ = &suggested;
  call(first_block, end_block, [&](const tn_scan_request& request) {
    session().suggest(scanner_.get(), request, scan_.plan_.suggestions);
  });
  suggesting_ = nullptr;
  SuggestedRows::List spare;
  radix_sort(suggested, spare, [](PairKey pair) { return SuggestedRows::run_of(pair); });
}

void Scan::Worker::scan(size_t first_block, size_t end_block) {
  if (scanner_) {
    return call(first_block, end_block,
                [&](const tn_scan_request& request) { session().scan(scanner_.get(), request); });
  }
  // With no scanner, the rows are taken a tile at a time, wherever they lie.
  std::array<Slot, kTileRows> slots;
  size_t count = 0;
  const auto check = [&] {
    undecided_.resize(count_);
    for (uint32_t query = 0; query < count_; ++query)
      undecided_[query] = {query, UINT32_MAX >> (kTileRows - count)};
    check_undecided(slots);
    count = 0;
  };
  for (const BlockRange& range :
       std::span(scan_.ranges_).subspan(first_block, end_block - first_block)) {
    const ScanParts::Part& part = scan_.parts_[range.part];
    for_each_set_bit(range.words_of(part.mask), [&](size_t row) {
      slots[count++] = part.slot(range.first_row + row);
      if (count == kTileRows) check();
    });
  }
  if (count != 0) check();
}

void Scan::Worker::finish(const std::function<void()>& poll) {
  const bool lacks_layouts = scan_.plan_.route == Route::kInPlace &&
                             scan_.parts_.laid_out_rows() < scan_.parts_.panel_rows();
  scan_.spread(slices_.size(), scan_.plan_.slice_threads, [&](size_t index) {
    slices_[index]->rescorer.finish(poll);
    const Judge::Tally tally = slices_[index]->judge.take_tally();
    scan_.rescored_ += tally.rescored;
    if (!lacks_layouts) return;
    scan_.admission_.add_work(static_cast<double>(tally.fetched) *
                                  session().work_shape().rescoring_cost +
                              static_cast<double>(tally.tiled) * kTileWork);
  });
  scan_.values_read_ += std::exchange(values_read_, 0);
}

template <class Call>
void Scan::Worker::call(size_t first_block, size_t end_block, const Call& backend) {
  ranges_ = std::span(scan_.ranges_).subspan(first_block, end_block - first_block);
  uint64_t values_read = 0;
  for (const BlockRange& range : ranges_)
    values_read += range.row_count * scan_.rows_.dim() * count_;
  for (const auto& slice : slices_) slice->rescorer.refresh_cutoffs();
  const Collector& collector = scan_.collector_;
  const bool is_whole = slices_.size() == 1;
  uint64_t round_trips = 0;
  try {
    backend({.struct_size = sizeof(tn_scan_request),
             .blocks = scan_.blocks_.data() + first_block,
             .block_count = ranges_.size(),
             .cutoffs = cutoffs_.data(),
             .report = report,
             .context = this,
             .depth = collector.takes_any_row() ? collector.depth() : 0,
             .values_read = &values_read,
             .hand_over = is_whole && suggesting_ == nullptr ? hand_over : nullptr,
             .outdone = is_whole && collector.has_groups() ? outdone : nullptr,
             .threads = scan_.plan_.slice_threads,
             .slice_queries = scan_.plan_.slice_size,
             .round_trips = &round_trips});
  } catch (const Failure&) {
    if (!failure_) throw;
  }
  if (failure_) std::rethrow_exception(failure_);
  values_read_ += values_read;
  if (round_trips != 0) scan_.round_trips_ += round_trips;
}

template <class Body>
tn_status Scan::Worker::answer(void* context, const Body& body) {
  auto& worker = *static_cast<Worker*>(context);
  return to_status(set_last_error, [&] {
    try {
      body(worker);
    } catch (...) {
      if (!worker.has_failed_.exchange(true)) worker.failure_ = std::current_exception();
      throw;
    }
  });
}

tn_status Scan::Worker::report(void* context, const tn_candidate* candidates, size_t count) {
  return answer(context, [&](Worker& worker) { worker.take({candidates, count}); });
}

void Scan::Worker::take(std::span<const tn_candidate> candidates) {
  const auto size = static_cast<uint32_t>(scan_.plan_.slice_size);
  Rescorer* rescorer = nullptr;
  uint32_t first = 0;
  for (const tn_candidate& candidate : candidates) {
    const ScanParts::Part& part = given_part(candidate.query, candidate.block, candidate.row, 1);
    if (std::isnan(candidate.bound)) fail(TN_ERROR_BACKEND, "the back end reported a bound of NaN");
    if (rescorer == nullptr || candidate.query - first >= size) {
      if (rescorer != nullptr) rescorer->raise_cutoffs();
      first = candidate.query / size * size;
      rescorer = &slices_[first / size]->rescorer;
    }
    const Slot place{ranges_[candidate.block].part, candidate.row};
    const PairKey pair(part.slot(candidate.row), candidate.query - first);
    if (suggesting_ != nullptr) {
      suggesting_->emplace_back(place, candidate.query);
      rescorer->add({kUnreachable, pair}, 0);
    } else if (suggested_.from(place, candidate.query) % 2 == 0) {
      rescorer->add({candidate.bound, pair}, candidate.excess);
    }
  }
  if (rescorer != nullptr) rescorer->raise_cutoffs();
}

tn_status Scan::Worker::hand_over(void* context, uint32_t block, uint32_t first_row,
                                  const tn_undecided* undecided, size_t count) {
  return answer(context, [&](Worker& worker) {
    uint32_t last_query = 0;
    uint32_t rows = 0;
    for (const tn_undecided& some : std::span(undecided, count)) {
      last_query = std::max(last_query, some.query);
      rows |= some.rows;
    }
    const ScanParts::Part& part = worker.given_part(last_query, block, first_row, rows);
    require_whole_run(first_row);
    std::array<Slot, kTileRows> slots;
    for_each_bit(rows, [&](uint32_t row) { slots[row] = part.slot(first_row + row); });
    worker.undecided_.assign(undecided, undecided + count);
    for (tn_undecided& some : worker.undecided_)
      some.rows &= ~worker.suggested_.from({worker.ranges_[block].part, first_row}, some.query);
    worker.check_undecided(slots);
  });
}

uint32_t Scan::Worker::outdone(void* context, uint32_t query, uint32_t block, uint32_t first_row,
                               double* cutoff) {
  uint32_t rows = 0;
  answer(context, [&](Worker& worker) {
    const ScanParts::Part& part = worker.given_part(query, block, first_row, 0);
    require_whole_run(first_row);
    const Rescorer& rescorer = worker.slices_[0]->rescorer;
    if (!rescorer.has_outdone_rows(query)) return;
    const Slot place{worker.ranges_[block].part, first_row};
    if (std::exchange(worker.labelled_place_, place) != place) {
      const Corpus& corpus = worker.scan_.collector_.corpus();
      for_each_bit(
          static_cast<uint32_t>(part.mask[first_row / kRowsPerWord] >> first_row % kRowsPerWord),
          [&](uint32_t row) {
            worker.labels_[row] = corpus.label_number(part.slot(first_row + row));
          });
    }
    rows = rescorer.outdone(query, worker.labels_, *cutoff);
  });
  return rows;
}

const ScanParts::Part& Scan::Worker::given_part(uint32_t query, uint32_t block, uint32_t first_row,
                                                uint32_t rows) const {
  if (query < count_ && block < ranges_.size()) {
    const BlockRange& range = ranges_[block];
    const ScanParts::Part& part = scan_.parts_[range.part];
    if (first_row - range.first_row < range.row_count &&
        (rows & ~(part.mask[first_row / kRowsPerWord] >> first_row % kRowsPerWord)) == 0) {
      return part;
    }
  }
  fail(TN_ERROR_BACKEND, "the back end reported a row that it was not given");
}

void Scan::Worker::check_undecided(const std::array<Slot, kTileRows>& slots) {
  Slice& slice = *slices_[0];
  for (const Candidate& candidate : slice.judge.check_tile(slots, undecided_))
    slice.rescorer.add(candidate, 0);
  slice.rescorer.raise_cutoffs();
}

}  // namespace truenear::core

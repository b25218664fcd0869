#include "search/scan.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/sizes.hpp"
#include "base/thread_pool.hpp"
#include "search/scan_worker.hpp"

namespace truenear::core {
namespace {

// In threads' worth: up to some milliseconds.
constexpr size_t kShortWork = 256;

double work_for_each_value(const Corpus& corpus, const Eligible& eligible, size_t query_count) {
  if (query_count == 0 || eligible.count() == 0) return 0;
  const double waiting = corpus.store().session().work_shape().waiting_cost;
  return std::max(static_cast<double>(query_count), waiting) *
         static_cast<double>(eligible.count()) / static_cast<double>(corpus.live_count());
}

}  // namespace

std::vector<Slot> slots_by_neighbourhood(const Corpus& corpus, const Eligible& eligible,
                                         Progress& progress) {
  const LayoutBuilder::Admission admission(corpus.gallery().layout_builder(),
                                           work_for_each_value(corpus, eligible, eligible.count()),
                                           progress);
  ScanParts parts(corpus, eligible);
  parts.reorder(1);
  std::vector<Slot> slots;
  slots.reserve(eligible.count());
  for (size_t index = 0; index < parts.sizes().size(); ++index) {
    for_each_set_bit({parts[index].mask, divide_up(parts.sizes()[index], kRowsPerWord)},
                     [&](size_t row) { slots.push_back(parts[index].slot(row)); });
  }
  return slots;
}

Scan::Scan(const Eligible& eligible, Collector& collector, size_t query_count, Progress& progress)
    : rows_(collector.corpus().store()),
      collector_(collector),
      progress_(progress),
      admission_(collector.corpus().gallery().layout_builder(),
                 work_for_each_value(collector.corpus(), eligible, query_count), progress),
      parts_(collector.corpus(), eligible) {
  if (query_count == 0) return;
  const Workload work{.dim = rows_.dim(),
                      .query_count = query_count,
                      .depth = collector.depth(),
                      .eligible_rows = eligible.count(),
                      .panel_rows = parts_.panel_rows(),
                      .laid_out_rows = parts_.laid_out_rows(),
                      .shape = rows_.session().work_shape()};
  const size_t useful = useful_threads(work);
  size_t threads = rows_.threads().at_most(useful);
  if (query_count == 1 && threads > 1 && useful <= kShortWork)
    threads = std::min(threads, Caller::share_of_cores());
  plan_ = plan_scan(work, threads);
  // The pool grows only for its widest job, and each caller's is narrower than all of them.
  if (plan_.callers > 1 && plan_.slice_threads > 1)
    parallel_for(plan_.threads(), plan_.threads(), [](size_t) {});
  if (!rows_.session().suggests()) plan_.suggestions = 0;
  if (plan_.route == Route::kInPlace) parts_.reorder(threads);
  if (plan_.route == Route::kGathered) parts_.gather(collector.corpus(), eligible, threads);

  ranges_ = cut_blocks(plan_, parts_.sizes());
  std::erase_if(ranges_, [&](const BlockRange& range) {
    return std::ranges::all_of(range.words_of(parts_[range.part].mask),
                               [](uint64_t word) { return word == 0; });
  });
  // A provisional row may not count, and then raises no cutoff, so the permanent rows go first.
  if (const Corpus& corpus = collector.corpus(); plan_.is_scattered && corpus.annex() != nullptr) {
    std::stable_partition(ranges_.begin(), ranges_.end(), [&](const BlockRange& range) {
      return !corpus.is_provisional(parts_[range.part].first);
    });
  }
  blocks_.reserve(ranges_.size());
  for (const BlockRange& range : ranges_) {
    blocks_.push_back(
        {parts_[range.part].handle, parts_[range.part].mask, range.first_row, range.row_count});
  }
  chunk_starts_ = cut_chunks(plan_, ranges_);
}

size_t Scan::first_chunk_with(Slot place) const {
  size_t chunk = 0;
  for (; chunk < chunk_count(); ++chunk) {
    const BlockRange& last = ranges_[chunk_starts_[chunk + 1] - 1];
    if (place <= parts_.place_of(parts_[last.part].slot(last.first_row + last.row_count - 1)))
      break;
  }
  return chunk;
}

// All suggestions are in before the scan starts, so that it can pass over them without a lock.
void Scan::run(const Batch& batch) {
  const size_t first_chunk = collector_.depth() == 0 ? first_chunk_with(batch.first_wanted) : 0;
  Scratch<Group> groups(divide_up(batch.count, plan_.group_size));
  // Where a search starts with a cutoff, a better one is seldom worth looking for.
  const bool suggests = plan_.suggestions != 0 && collector_.cutoff(0) == -kUnreachable;
  const size_t shares = suggests ? std::max<size_t>(1, plan_.callers / groups.size()) : 0;
  for (Group& group : groups) {
    group.next_chunk.store(first_chunk, std::memory_order_relaxed);
    group.suggested.resize(shares);
  }
  batch_work_ = (chunk_count() - first_chunk) * batch.count;
  work_done_.store(0, std::memory_order_relaxed);

  Scratch<std::unique_ptr<Worker>> workers(groups.size() * shares);
  spread(workers.size(), plan_.callers, [&](size_t task) {
    const size_t index = task % groups.size();
    const size_t share = task / groups.size();
    workers[task] = std::make_unique<Worker>(*this, batch, index, groups[index]);
    workers[task]->take_suggestions(share * ranges_.size() / shares,
                                    (share + 1) * ranges_.size() / shares,
                                    groups[index].suggested[share]);
    workers[task]->finish([&] { progress_.report(batch.share_before); });
  });
  spread(groups.size() * plan_.callers, plan_.callers, [&](size_t task) {
    const size_t index = task % groups.size();
    work_on_group(batch, index, groups[index],
                  task < workers.size() ? std::move(workers[task]) : nullptr);
  });
}

void Scan::work_on_group(const Batch& batch, size_t index, Group& group,
                         std::unique_ptr<Worker> worker) {
  size_t chunk = group.next_chunk++;
  if (chunk >= chunk_count()) return;
  if (!worker) worker = std::make_unique<Worker>(*this, batch, index, group);
  const auto show_progress = [&] {
    const double share = static_cast<double>(work_done_) / static_cast<double>(batch_work_);
    progress_.report(std::lerp(batch.share_before, batch.share_after, share));
  };
  for (; chunk < chunk_count(); chunk = group.next_chunk++) {
    worker->scan(chunk_starts_[chunk], chunk_starts_[chunk + 1]);
    work_done_ += worker->query_count();
    show_progress();
  }
  worker->finish(show_progress);
}

}  // namespace truenear::core

#include "search/scan.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/last_error.hpp"
#include "base/sizes.hpp"
#include "base/thread_pool.hpp"
#include "search/rescorer.hpp"

namespace truenear::core {
namespace {

std::span<const uint64_t> words_of(const uint64_t* mask, const BlockRange& range) {
  return {mask + range.first_row / kRowsPerWord, divide_up(range.row_count, kRowsPerWord)};
}

double work_for_each_value(const Corpus& corpus, const Eligible& eligible, size_t query_count) {
  if (query_count == 0 || eligible.count() == 0) return 0;
  const double waiting = corpus.store().session().work_shape().waiting_cost;
  return std::max(static_cast<double>(query_count), waiting) *
         static_cast<double>(eligible.count()) / static_cast<double>(corpus.live_count());
}

}  // namespace

// One thread's work on one group of queries: from the back end's reports to the rescorer.
class Scan::Worker {
 public:
  Worker(Scan& scan, const Batch& batch, size_t group_index, Group& group)
      : scan_(scan),
        group_(group),
        first_query_(group_index * scan.plan_.group_size),
        count_(std::min(scan.plan_.group_size, batch.count - first_query_)),
        queries_(batch.queries + first_query_ * scan.rows_.dim()),
        rescorer_(scan.collector_, queries_, first_query_, count_) {
    if (scan.plan_.route != Route::kUnseen) scanner_ = session().new_scanner(queries_, count_);
  }

  [[nodiscard]] size_t query_count() const { return count_; }

  void take_suggestions(size_t first_block, size_t end_block, std::vector<uint64_t>& suggested) {
    suggesting_ = &suggested;
    call(first_block, end_block, [&](const tn_scan_request& request) {
      session().suggest(scanner_.get(), request, scan_.plan_.suggestions);
    });
    suggesting_ = nullptr;
    std::sort(suggested.begin(), suggested.end());
  }

  void scan(size_t first_block, size_t end_block) {
    if (scanner_) {
      return call(first_block, end_block,
                  [&](const tn_scan_request& request) { session().scan(scanner_.get(), request); });
    }
    for (size_t query = 0; query < count_; ++query) {
      for (const BlockRange& range :
           std::span(scan_.ranges_).subspan(first_block, end_block - first_block)) {
        const ScanParts::Part& part = scan_.parts_[range.part];
        for_each_set_bit(words_of(part.mask, range), [&](size_t row) {
          rescorer_.add(query, part.slot(range.first_row + row), kUnreachable, 0);
        });
      }
    }
  }

  void finish(const std::function<void()>& poll) {
    scan_.rescored_ += rescorer_.finish(poll);
    scan_.values_read_ += std::exchange(values_read_, 0);
  }

 private:
  [[nodiscard]] const Session& session() const { return scan_.rows_.session(); }

  template <class Call>
  void call(size_t first_block, size_t end_block, const Call& backend) {
    ranges_ = std::span(scan_.ranges_).subspan(first_block, end_block - first_block);
    uint64_t values_read = 0;
    for (const BlockRange& range : ranges_)
      values_read += range.row_count * scan_.rows_.dim() * count_;
    rescorer_.refresh_cutoffs();
    const Collector& collector = scan_.collector_;
    backend({.struct_size = sizeof(tn_scan_request),
             .blocks = scan_.blocks_.data() + first_block,
             .block_count = ranges_.size(),
             .cutoffs = rescorer_.cutoffs(),
             .report = report,
             .context = this,
             .depth = collector.has_groups() ? 0 : collector.depth(),
             .values_read = &values_read});
    throw_if_failed(status_);
    values_read_ += values_read;
  }

  static tn_status report(void* context, const tn_candidate* candidates, size_t count) {
    auto& worker = *static_cast<Worker*>(context);
    const tn_status status = to_status(set_last_error, [&] {
      for (const tn_candidate& candidate : std::span(candidates, count)) worker.take(candidate);
      worker.rescorer_.raise_cutoffs();
    });
    if (status != TN_OK) worker.status_ = status;
    return status;
  }

  // A plug-in's mistake must not become a read outside the gallery, or a removed row in a result.
  [[nodiscard]] bool was_given(const tn_candidate& candidate) const {
    if (candidate.query >= count_ || candidate.block >= ranges_.size()) return false;
    const BlockRange& range = ranges_[candidate.block];
    return candidate.row - range.first_row < range.row_count &&
           (scan_.parts_[range.part].mask[candidate.row / kRowsPerWord] & row_bit(candidate.row)) !=
               0 &&
           !std::isnan(candidate.bound);
  }

  void take(const tn_candidate& candidate) {
    if (!was_given(candidate))
      fail(TN_ERROR_BACKEND, "the back end reported a row that it was not given");
    const Slot slot = scan_.parts_[ranges_[candidate.block].part].slot(candidate.row);
    const uint64_t pair = (uint64_t{candidate.query} << Slot::kSegmentBits | slot.segment)
                              << Slot::kRowBits |
                          slot.row;
    if (suggesting_ != nullptr) {
      suggesting_->push_back(pair);
      return rescorer_.add(candidate.query, slot, kUnreachable, 0);
    }
    for (const std::vector<uint64_t>& suggested : group_.suggested) {
      if (std::binary_search(suggested.begin(), suggested.end(), pair)) return;
    }
    rescorer_.add(candidate.query, slot, candidate.bound, candidate.excess);
  }

  Scan& scan_;
  Group& group_;
  size_t first_query_;
  size_t count_;
  const float* queries_;
  Rescorer rescorer_;
  ScannerHandle scanner_{nullptr, nullptr};
  uint64_t values_read_ = 0;

  std::span<const BlockRange> ranges_;  // of the call under way
  std::vector<uint64_t>* suggesting_ = nullptr;
  tn_status status_ = TN_OK;  // kept in case the back end carries on regardless
};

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
  plan_ = plan_scan(work, rows_.threads().at_most(useful_threads(work)));
  if (!rows_.session().suggests()) plan_.suggestions = 0;
  if (plan_.route == Route::kInPlace) parts_.reorder();
  if (plan_.route == Route::kGathered) parts_.gather(collector.corpus(), eligible, plan_.threads);

  ranges_ = cut_blocks(plan_, parts_.sizes());
  std::erase_if(ranges_, [&](const BlockRange& range) {
    return std::ranges::all_of(words_of(parts_[range.part].mask, range),
                               [](uint64_t word) { return word == 0; });
  });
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

template <class Task>
void Scan::spread(size_t count, const Task& task) {
  parallel_for(count, plan_.threads, [&](size_t index) {
    try {
      task(index);
    } catch (const Progress::Abandoned&) {
      return;  // the thread that failed carries the cause
    } catch (...) {
      progress_.abandon();
      throw;
    }
  });
}

// All suggestions are in before the scan starts, so that it can pass over them without a lock.
void Scan::run(const Batch& batch) {
  const size_t first_chunk = collector_.depth() == 0 ? first_chunk_with(batch.first_wanted) : 0;
  std::vector<Group> groups(divide_up(batch.count, plan_.group_size));
  // Where a search starts with a cutoff, a better one is seldom worth looking for.
  const bool suggests = plan_.suggestions != 0 && collector_.cutoff(0) == -kUnreachable;
  const size_t shares = suggests ? std::max<size_t>(1, plan_.threads / groups.size()) : 0;
  for (Group& group : groups) {
    group.next_chunk.store(first_chunk, std::memory_order_relaxed);
    group.suggested.resize(shares);
  }
  batch_work_ = (chunk_count() - first_chunk) * batch.count;
  work_done_.store(0, std::memory_order_relaxed);

  std::vector<std::unique_ptr<Worker>> workers(groups.size() * shares);
  spread(workers.size(), [&](size_t task) {
    const size_t index = task % groups.size();
    const size_t share = task / groups.size();
    workers[task] = std::make_unique<Worker>(*this, batch, index, groups[index]);
    workers[task]->take_suggestions(share * ranges_.size() / shares,
                                    (share + 1) * ranges_.size() / shares,
                                    groups[index].suggested[share]);
    workers[task]->finish([&] { progress_.report(batch.share_before); });
  });
  spread(groups.size() * plan_.threads, [&](size_t task) {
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

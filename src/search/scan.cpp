#include "search/scan.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/bits.hpp"
#include "base/last_error.hpp"
#include "base/radix_sort.hpp"
#include "base/sizes.hpp"
#include "base/thread_pool.hpp"
#include "search/rescorer.hpp"

namespace truenear::core {
namespace {

// In threads' worth: up to some milliseconds.
constexpr size_t kShortWork = 256;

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

std::vector<Slot> slots_by_neighbourhood(const Corpus& corpus, const Eligible& eligible,
                                         Progress& progress) {
  const LayoutBuilder::Admission admission(corpus.gallery().layout_builder(),
                                           work_for_each_value(corpus, eligible, eligible.count()),
                                           progress);
  ScanParts parts(corpus, eligible);
  parts.reorder();
  std::vector<Slot> slots;
  slots.reserve(eligible.count());
  for (size_t index = 0; index < parts.sizes().size(); ++index) {
    for_each_set_bit({parts[index].mask, divide_up(parts.sizes()[index], kRowsPerWord)},
                     [&](size_t row) { slots.push_back(parts[index].slot(row)); });
  }
  return slots;
}

// One thread's work on one group of queries: from the back end's reports to the rescorer.
class Scan::Worker : public InScratch {
 public:
  Worker(Scan& scan, const Batch& batch, size_t group_index, Group& group)
      : scan_(scan),
        first_query_(group_index * scan.plan_.group_size),
        count_(std::min(scan.plan_.group_size, batch.count - first_query_)),
        queries_(batch.queries + first_query_ * scan.rows_.dim()),
        judge_(scan.collector_, queries_, first_query_, count_),
        rescorer_(scan.collector_, judge_, first_query_, count_),
        suggested_(group.suggested, count_) {
    if (scan.plan_.route != Route::kUnseen) scanner_ = session().new_scanner(queries_, count_);
  }

  [[nodiscard]] size_t query_count() const { return count_; }

  void take_suggestions(size_t first_block, size_t end_block, SuggestedRows::List& suggested) {
    suggesting_ = &suggested;
    call(first_block, end_block, [&](const tn_scan_request& request) {
      session().suggest(scanner_.get(), request, scan_.plan_.suggestions);
    });
    suggesting_ = nullptr;
    SuggestedRows::List spare;
    radix_sort(suggested, spare,
               [](PairKey pair) { return pair.row_number() / SuggestedRows::kRunRows; });
  }

  void scan(size_t first_block, size_t end_block) {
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
      for_each_set_bit(words_of(part.mask, range), [&](size_t row) {
        slots[count++] = part.slot(range.first_row + row);
        if (count == kTileRows) check();
      });
    }
    if (count != 0) check();
  }

  void finish(const std::function<void()>& poll) {
    rescorer_.finish(poll);
    const Judge::Tally tally = judge_.take_tally();
    scan_.rescored_ += tally.rescored;
    if (scan_.plan_.route == Route::kInPlace &&
        scan_.parts_.laid_out_rows() < scan_.parts_.panel_rows()) {
      scan_.admission_.add_work(static_cast<double>(tally.fetched) *
                                    session().work_shape().rescoring_cost +
                                static_cast<double>(tally.tiled) * kTileWork);
    }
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
             .values_read = &values_read,
             .hand_over = hand_over,
             .outdone = collector.has_groups() ? outdone : nullptr});
    throw_if_failed(status_);
    values_read_ += values_read;
  }

  template <class Body>
  static tn_status answer(void* context, const Body& body) {
    auto& worker = *static_cast<Worker*>(context);
    const tn_status status = to_status(set_last_error, [&] { body(worker); });
    if (status != TN_OK) worker.status_ = status;
    return status;
  }

  static tn_status report(void* context, const tn_candidate* candidates, size_t count) {
    return answer(context, [&](Worker& worker) {
      for (const tn_candidate& candidate : std::span(candidates, count)) {
        const ScanParts::Part& part =
            worker.given_part(candidate.query, candidate.block, candidate.row, 1);
        if (std::isnan(candidate.bound))
          fail(TN_ERROR_BACKEND, "the back end reported a bound of NaN");
        const Slot place{worker.ranges_[candidate.block].part, candidate.row};
        const PairKey pair(part.slot(candidate.row), candidate.query);
        if (worker.suggesting_ != nullptr) {
          worker.suggesting_->emplace_back(place, candidate.query);
          worker.rescorer_.add({kUnreachable, pair}, 0);
        } else if (worker.suggested_.from(place, candidate.query) % 2 == 0) {
          worker.rescorer_.add({candidate.bound, pair}, candidate.excess);
        }
      }
      worker.rescorer_.raise_cutoffs();
    });
  }

  static tn_status hand_over(void* context, uint32_t block, uint32_t first_row,
                             const tn_undecided* undecided, size_t count) {
    return answer(context, [&](Worker& worker) {
      uint32_t last_query = 0;
      uint32_t rows = 0;
      for (const tn_undecided& some : std::span(undecided, count)) {
        last_query = std::max(last_query, some.query);
        rows |= some.rows;
      }
      const ScanParts::Part& part = worker.given_part(last_query, block, first_row, rows);
      if (first_row % kTileRows != 0 || worker.suggesting_ != nullptr)
        fail(TN_ERROR_BACKEND,
             "the back end handed over rows in a way that plugin.h does not allow");
      std::array<Slot, kTileRows> slots;
      for_each_bit(rows, [&](uint32_t row) { slots[row] = part.slot(first_row + row); });
      worker.undecided_.assign(undecided, undecided + count);
      for (tn_undecided& some : worker.undecided_)
        some.rows &= ~worker.suggested_.from({worker.ranges_[block].part, first_row}, some.query);
      worker.check_undecided(slots);
    });
  }

  static uint32_t outdone(void* context, uint32_t query, uint32_t block, uint32_t first_row,
                          double* cutoff) {
    uint32_t rows = 0;
    answer(context, [&](Worker& worker) {
      const ScanParts::Part& part = worker.given_part(query, block, first_row, 0);
      if (!worker.rescorer_.has_outdone_rows(query)) return;
      const Slot place{worker.ranges_[block].part, first_row};
      if (std::exchange(worker.labelled_place_, place) != place) {
        const Corpus& corpus = worker.scan_.collector_.corpus();
        for_each_bit(
            static_cast<uint32_t>(part.mask[first_row / kRowsPerWord] >> first_row % kRowsPerWord),
            [&](uint32_t row) {
              worker.labels_[row] = corpus.label_number(part.slot(first_row + row));
            });
      }
      rows = worker.rescorer_.outdone(query, worker.labels_, *cutoff);
    });
    return rows;
  }

  // Bit i of `rows` stands for first_row + i. A plug-in's mistake must not become a read outside
  // the gallery, or a removed row in a result.
  [[nodiscard]] const ScanParts::Part& given_part(uint32_t query, uint32_t block,
                                                  uint32_t first_row, uint32_t rows) const {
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

  void check_undecided(const std::array<Slot, kTileRows>& slots) {
    for (const Candidate& candidate : judge_.check_tile(slots, undecided_))
      rescorer_.add(candidate, 0);
    rescorer_.raise_cutoffs();
  }

  Scan& scan_;
  size_t first_query_;
  size_t count_;
  const float* queries_;
  Judge judge_;
  Rescorer rescorer_;
  SuggestedRows suggested_;
  ScannerHandle scanner_{nullptr, nullptr};
  uint64_t values_read_ = 0;

  std::span<const BlockRange> ranges_;  // of the call under way
  Scratch<tn_undecided> undecided_;
  std::optional<Slot> labelled_place_;
  Collector::Labels labels_{};  // of the eligible rows from that place on
  SuggestedRows::List* suggesting_ = nullptr;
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
  const size_t useful = useful_threads(work);
  size_t threads = rows_.threads().at_most(useful);
  if (query_count == 1 && threads > 1 && useful <= kShortWork)
    threads = std::min(threads, Caller::share_of_cores());
  plan_ = plan_scan(work, threads);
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
  Scratch<Group> groups(divide_up(batch.count, plan_.group_size));
  // Where a search starts with a cutoff, a better one is seldom worth looking for.
  const bool suggests = plan_.suggestions != 0 && collector_.cutoff(0) == -kUnreachable;
  const size_t shares = suggests ? std::max<size_t>(1, plan_.threads / groups.size()) : 0;
  for (Group& group : groups) {
    group.next_chunk.store(first_chunk, std::memory_order_relaxed);
    group.suggested.resize(shares);
  }
  batch_work_ = (chunk_count() - first_chunk) * batch.count;
  work_done_.store(0, std::memory_order_relaxed);

  Scratch<std::unique_ptr<Worker>> workers(groups.size() * shares);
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

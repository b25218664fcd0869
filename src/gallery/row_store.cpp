#include "gallery/row_store.hpp"

#include <algorithm>
#include <span>

#include "base/failure.hpp"
#include "base/sizes.hpp"

namespace truenear::core {
namespace {

constexpr size_t kSmallestSegmentValues = size_t{1} << 14;
constexpr size_t kLargestSegmentValues = size_t{1} << 26;
constexpr size_t kEncodedValuesPerThread = size_t{1} << 16;

}  // namespace

RowStore::Staged::Staged(RowStore& store, tn_key_kind id_kind)
    : store_(store), id_kind_(id_kind), segment_(std::max<size_t>(store.segments_.size(), 1) - 1) {}

// Delegating makes the destructor run if the body throws.
RowStore::Staged::Staged(RowStore& store, const VectorInput& vectors, const KeyList& ids,
                         Progress& progress)
    : Staged(store, ids.kind()) {
  for (size_t done = 0, index = segment_; done < vectors.size(); ++index) {
    if (index == store.segments_.size()) store.add_segment(vectors.size() - done);
    Segment& segment = *store.segments_[index];
    const size_t count = std::min(segment.room(), vectors.size() - done);
    if (count == 0) continue;
    size_t text_bytes = 0;
    for (size_t row = done; row < done + count; ++row) text_bytes += ids[row].text.size();
    vectors.copy(done, count, segment.spare_rows(), store.threads_);
    segment.stage(store.session(), count, id_kind_, text_bytes, store.encoding_threads(count));
    done += count;
    progress.report(static_cast<double>(done) / static_cast<double>(vectors.size()));
  }
}

RowStore::Staged::~Staged() {
  auto& segments = store_.segments_;
  while (!segments.empty() && segments.back()->size() == 0) segments.pop_back();
}

Slot RowStore::Staged::commit_next(const Key& id, LabelCode label) noexcept {
  if (store_.segments_[segment_]->room() == 0) ++segment_;
  Segment& segment = *store_.segments_[segment_];
  segment.commit_row(id, id_kind_, label);
  store_.id_kind_ = id_kind_;
  ++store_.live_count_;
  return {static_cast<uint32_t>(segment_), static_cast<uint32_t>(segment.size() - 1)};
}

RowStore::RowStore(const Placement& placement, size_t dim, tn_metric metric, ThreadLimit threads,
                   std::string_view module)
    : dim_(dim),
      metric_(metric),
      threads_(threads),
      placement_(placement),
      session_(std::make_unique<Session>(*placement.table, placement.device, dim, metric, module)) {
}

void RowStore::move_to(const Placement& placement, Progress& progress) {
  auto session = std::make_unique<Session>(*placement.table, placement.device, dim_, metric_);
  std::vector<SegmentHandle> handles;
  handles.reserve(segments_.size());
  for (const auto& segment : segments_) {
    handles.push_back(segment->copy_to(*session, encoding_threads(segment->size())));
    progress.report(0.0);
  }
  for (size_t index = 0; index < handles.size(); ++index) {
    segments_[index]->adopt(std::move(handles[index]));
  }
  session_ = std::move(session);
  placement_ = placement;
}

size_t RowStore::largest_capacity() const {
  return std::min(size_t{1} << Slot::kRowBits,
                  round_up(kLargestSegmentValues / dim_, kRowsPerWord));
}

size_t RowStore::encoding_threads(size_t row_count) const {
  return threads_.at_most(row_count * dim_ / kEncodedValuesPerThread);
}

// Each segment costs every query a little, so they grow fast; room that is not used stays virtual.
void RowStore::add_segment(size_t rows_wanted) {
  if (segments_.size() + 1 >= size_t{1} << Slot::kSegmentBits) {
    fail_input("the gallery is full: it has ", segments_.size(), " segments");
  }
  const size_t rows = std::max({rows_wanted, 3 * live_count_, kSmallestSegmentValues / dim_});
  const size_t capacity = round_up(std::min(rows, largest_capacity()), kRowsPerWord);
  segments_.push_back(std::make_unique<Segment>(session(), dim_, capacity));
}

LabelCode RowStore::remove(Slot slot) noexcept {
  segments_[slot.segment]->remove(slot.row);
  --live_count_;
  ++removed_count_;
  return exchange_label(slot, kNoLabel);
}

LabelCode RowStore::exchange_label(Slot slot, LabelCode label) noexcept {
  return segments_[slot.segment]->exchange_label(slot.row, label);
}

// Replaces segments [first, end) by one with their live rows, or by none; all or nothing.
void RowStore::merge(size_t first, size_t end, size_t live_rows) {
  const auto old = std::span(segments_).subspan(first, end - first);
  const auto for_each_kept = [old](const auto& visit) {
    for (const auto& segment : old) {
      for_each_set_bit(segment->live_mask(), [&](size_t row) { visit(*segment, row); });
    }
  };
  std::unique_ptr<Segment> merged;
  if (live_rows != 0) {
    merged = std::make_unique<Segment>(session(), dim_, round_up(live_rows, kRowsPerWord));
    float* destination = merged->spare_rows();
    size_t text_bytes = 0;
    for_each_kept([&](const Segment& segment, size_t row) {
      destination = std::copy_n(segment.row(row), dim_, destination);
      text_bytes += segment.id(row).text.size();
    });
    merged->stage(session(), live_rows, id_kind_, text_bytes, encoding_threads(live_rows));
    for_each_kept([&](const Segment& segment, size_t row) {
      merged->commit_row(segment.id(row), id_kind_, segment.label(row));
    });
  }
  for (auto& segment : old) {
    removed_count_ -= segment->size() - segment->live_count();
    segment.reset();
  }
  old.front() = std::move(merged);
  std::erase(segments_, nullptr);
}

bool RowStore::reclaim_removed() noexcept {
  if (2 * removed_count_ <= live_count_) return false;
  bool changed = false;
  try {
    for (size_t first = 0; first < segments_.size();) {
      size_t end = first;
      size_t live_rows = 0;
      while (end < segments_.size() &&
             live_rows + segments_[end]->live_count() <= largest_capacity()) {
        live_rows += segments_[end++]->live_count();
      }
      if (end - first > 1 || live_rows != segments_[first]->size()) {
        merge(first, end, live_rows);
        changed = true;
      }
      if (live_rows != 0) ++first;
    }
  } catch (const std::exception&) {
    // The change that led here is complete, and the gallery is whole with the removed rows still
    // taking up room. The next removal tries again.
    return changed;
  }
  return changed;
}

}  // namespace truenear::core

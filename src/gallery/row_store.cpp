#include "gallery/row_store.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <span>
#include <utility>

#include "base/failure.hpp"
#include "base/sizes.hpp"

namespace truenear::core {
namespace {

constexpr size_t kSmallestSegmentValues = size_t{1} << 14;
constexpr size_t kLargestSegmentValues = size_t{1} << 26;
// A follower grows a few rows at a time, which would otherwise leave it in many small segments.
constexpr size_t kSmallestFollowerValues = size_t{1} << 21;

// Far apart, since each store counts on from its own.
uint64_t first_revision() {
  static std::atomic<uint64_t> stores{0};
  return ++stores * 0x9E3779B97F4A7C15U;
}

}  // namespace

RowStore::Staged::Staged(RowStore& store, tn_key_kind id_kind)
    : store_(store), id_kind_(id_kind), segment_(std::max<size_t>(store.segments_.size(), 1) - 1) {}

// Delegating makes the destructor run if the body throws.
RowStore::Staged::Staged(RowStore& store, const VectorInput& vectors, const KeyList& ids,
                         Progress& progress)
    : Staged(store, ids.kind()) {
  for (size_t done = 0, index = segment_; done < vectors.size(); ++index) {
    if (index == store.segments_.size()) store.add_segment(vectors.size() - done, progress);
    Segment& segment = *store.segments_[index];
    const size_t count = std::min(segment.room(), vectors.size() - done);
    if (count == 0) continue;
    size_t text_bytes = 0;
    for (size_t row = done; row < done + count; ++row) text_bytes += ids[row].text.size();
    segment.memory().write(segment.size(), vectors, done, count, store.threads_);
    segment.stage(store.session(), count, id_kind_, text_bytes, store.threads_);
    done += count;
    progress.report(static_cast<double>(done) / static_cast<double>(vectors.size()));
  }
}

RowStore::Staged::Staged(RowStore& store, std::unique_ptr<RowMemory> memory,
                         std::shared_ptr<const SealedPart> codes, const KeyColumn& ids)
    : Staged(store, store.id_kind_) {
  if (memory) {
    store.segments_.push_back(
        std::make_unique<Segment>(store.session(), std::move(memory), std::move(codes)));
  }
  store.segments_.back()->stage(store.session(), ids.size(), id_kind_, ids.text_bytes(),
                                store.threads_);
}

RowStore::Staged::~Staged() {
  auto& segments = store_.segments_;
  while (!segments.empty() && segments.back()->size() == 0) segments.pop_back();
}

std::vector<Slot> RowStore::Staged::next_slots(size_t count) const {
  std::vector<Slot> slots;
  slots.reserve(count);
  for (auto index = static_cast<uint32_t>(segment_); slots.size() < count; ++index) {
    const Segment& segment = *store_.segments_[index];
    const size_t end = segment.size() + std::min(segment.room(), count - slots.size());
    for (auto row = static_cast<uint32_t>(segment.size()); row < end; ++row)
      slots.push_back({index, row});
  }
  return slots;
}

Slot RowStore::Staged::commit_next(const Key& id, LabelCode label) noexcept {
  if (store_.segments_[segment_]->room() == 0) ++segment_;
  Segment& segment = *store_.segments_[segment_];
  segment.commit_row(id, id_kind_, label);
  store_.id_kind_ = id_kind_;
  ++store_.live_count_;
  ++store_.revision_;
  return {static_cast<uint32_t>(segment_), static_cast<uint32_t>(segment.size() - 1)};
}

RowStore::RowStore(const Placement& placement, const RowFormat& format, ThreadLimit threads,
                   std::string_view module, RowSpace* space)
    : format_(format),
      threads_(std::move(threads)),
      space_(space),
      placement_(placement),
      session_(std::make_shared<Session>(*placement.table, placement.device, format, module)),
      revision_(first_revision()) {}

RowStore::RowStore(RowStore* leader)
    : format_(leader->format_),
      threads_(leader->threads_),
      isa_(leader->isa_),
      space_(nullptr),
      placement_(leader->placement_),
      session_(leader->session_),
      leader_(leader),
      revision_(first_revision()) {
  leader->follower_ = this;
}

RowStore::~RowStore() {
  if (leader_ != nullptr) leader_->follower_ = nullptr;
}

void RowStore::move_to(const Placement& placement, Progress& progress) {
  const std::shared_ptr<Session> old_session = session_;  // outlasts its codes
  const auto session = std::make_shared<Session>(*placement.table, placement.device, format_, "",
                                                 WithoutRoom::kFail);
  const bool shares_format =
      !session->cache_format().empty() && session->cache_format() == session_->cache_format();
  std::vector<std::shared_ptr<SegmentCodes>> codes;
  const SealedPart* like = nullptr;
  for (const RowStore* store = this; store != nullptr; store = store->follower_) {
    for (const auto& segment : store->segments_) {
      const std::shared_ptr<const SegmentCodes> old = segment->codes();
      std::shared_ptr<const SealedPart> sealed;
      if (shares_format && old->sealed) {
        sealed = old->sealed->copy_for(*session, segment->memory(), like);
        if (sealed && sealed->is_layout()) like = sealed.get();
      }
      codes.push_back(segment->code_for(*session, threads_, std::move(sealed)));
      codes.back()->is_stored = shares_format && old->is_stored;
      progress.report(0.0);
    }
  }
  // A child that is forked meanwhile finds all of the move or none.
  const std::lock_guard guard(Segment::codes_lock());
  auto next = codes.begin();
  for (RowStore* store = this; store != nullptr; store = store->follower_) {
    for (const auto& segment : store->segments_) segment->exchange_codes(*next++);
    store->session_ = session;
    store->placement_ = placement;
  }
}

std::shared_ptr<const SealedPart> RowStore::layout_before(size_t index) const {
  while (index-- > 0) {
    if (segment(index).laid_out_rows() != 0) return segment(index).codes()->sealed;
  }
  return nullptr;
}

size_t largest_segment(size_t dim) {
  return std::min(size_t{1} << Slot::kRowBits, round_up(kLargestSegmentValues / dim, kRowsPerWord));
}

// Each segment costs every query a little, so they grow fast; room that is not used stays virtual.
void RowStore::add_segment(size_t rows_wanted, Progress& progress) {
  if (segments_.size() == kMostSegments) {
    fail_input("the gallery is full: it has ", segments_.size(), " segments");
  }
  const size_t smallest = leader_ != nullptr ? kSmallestFollowerValues : kSmallestSegmentValues;
  const size_t rows = std::max({rows_wanted, 3 * live_count_, smallest / dim()});
  const size_t capacity = round_up(std::min(rows, largest_segment(dim())), kRowsPerWord);
  segments_.push_back(std::make_unique<Segment>(
      session(), space_ != nullptr ? space_->allocate(*this, rows_wanted, progress)
                                   : std::make_unique<ResidentRows>(format_, capacity)));
}

LabelCode RowStore::pop() noexcept {
  const LabelCode label = segments_.back()->pop();
  ++revision_;
  --live_count_;
  if (segments_.back()->size() == 0) segments_.pop_back();
  return label;
}

void RowStore::revive(Slot slot) noexcept {
  segments_[slot.segment]->revive(slot.row);
  ++revision_;
  ++live_count_;
  --removed_count_;
}

LabelCode RowStore::remove(Slot slot) noexcept {
  segments_[slot.segment]->remove(slot.row);
  ++revision_;
  --live_count_;
  ++removed_count_;
  return exchange_label(slot, kNoLabel);
}

LabelCode RowStore::exchange_label(Slot slot, LabelCode label) noexcept {
  return segments_[slot.segment]->exchange_label(slot.row, label);
}

std::vector<Document> RowStore::shelve(const DocumentBatch& batch, std::span<const Slot> slots) {
  for (size_t index = slots.size(); index-- > 0;) {
    if (!batch[index].short_part.empty()) make_room_for_document(slots[index]);
  }
  if (space_ != nullptr) return space_->shelve(*this, batch, slots);
  std::vector<Document> documents(slots.size());
  for (size_t index = 0; index < slots.size(); ++index)
    documents[index] = Document::resident(batch[index]);
  return documents;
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
    auto memory = std::make_unique<ResidentRows>(format_, round_up(live_rows, kRowsPerWord));
    ResidentRows& destination = *memory;
    size_t done = 0;
    merged = std::make_unique<Segment>(session(), std::move(memory));
    size_t text_bytes = 0;
    for_each_kept([&](const Segment& segment, size_t row) {
      if (const Document& document = segment.documents()[row]; document.shelf) {
        merged->documents().make_room(done);
        merged->documents().exchange(done, document);
      }
      destination.put(done++, segment.row(row));
      text_bytes += segment.id(row).text.size();
    });
    merged->stage(session(), live_rows, id_kind_, text_bytes, threads_);
    for_each_kept([&](const Segment& segment, size_t row) {
      merged->commit_row(segment.id(row), id_kind_, segment.label(row));
    });
  }
  for (auto& segment : old) {
    removed_count_ -= segment->size() - segment->live_count();
    segment.reset();
  }
  old.front() = std::move(merged);
  ++revision_;
  std::erase(segments_, nullptr);
}

void RowStore::reclaim_removed() {
  for (size_t first = 0; first < segments_.size();) {
    size_t end = first;
    size_t live_rows = 0;
    while (end < segments_.size() &&
           live_rows + segments_[end]->live_count() <= largest_segment(dim())) {
      live_rows += segments_[end++]->live_count();
    }
    if (end - first > 1 || live_rows != segments_[first]->size()) merge(first, end, live_rows);
    if (live_rows != 0) ++first;
  }
}

}  // namespace truenear::core

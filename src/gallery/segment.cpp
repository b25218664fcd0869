#include "gallery/segment.hpp"

#include <utility>

#include "base/sizes.hpp"

namespace truenear::core {

size_t encoding_threads(const ThreadLimit& threads, size_t row_count, size_t dim) {
  constexpr size_t kValuesPerThread = size_t{1} << 16;
  return threads.at_most(row_count * dim / kValuesPerThread);
}

Segment::Segment(const Session& session, size_t dim, std::unique_ptr<RowMemory> memory)
    : dim_(dim),
      memory_(std::move(memory)),
      handle_(session.segment_from_cache(memory_->rows(), memory_->capacity(),
                                         memory_->cached_codes())),
      came_from_cache_(handle_ != nullptr),
      dense_terms_(memory_->capacity()) {
  if (!came_from_cache_) handle_ = session.new_segment(memory_->rows(), memory_->capacity());
  live_.reserve(divide_up(memory_->capacity(), kRowsPerWord));
  labelled_.reserve(live_.capacity());
}

SegmentHandle Segment::copy_to(const Session& session, const ThreadLimit& threads) const {
  memory_->require_sound(0, size(), threads);
  SegmentHandle handle = session.new_segment(memory_->rows(), memory_->capacity());
  session.append(handle.get(), 0, size(), encoding_threads(threads, size(), dim_));
  return handle;
}

void Segment::stage(const Session& session, size_t count, tn_key_kind id_kind, size_t id_text_bytes,
                    const ThreadLimit& threads) {
  ids_.reserve(count, id_text_bytes, id_kind);
  reserve_more(labels_, count);
  if (came_from_cache_) return;
  memory_->require_sound(size(), size() + count, threads);
  session.append(handle_.get(), size(), count, encoding_threads(threads, count, dim_));
}

void Segment::commit_row(const Key& id, tn_key_kind id_kind, LabelCode label) noexcept {
  if (size() % kRowsPerWord == 0) {
    live_.push_back(0);
    labelled_.push_back(0);
  }
  live_.back() |= row_bit(size());
  if (label != kNoLabel) labelled_.back() |= row_bit(size());
  ids_.push(id, id_kind);
  labels_.push_back(label);
  ++live_count_;
}

LabelCode Segment::pop() noexcept {
  const LabelCode label = exchange_label(size() - 1, kNoLabel);
  remove(size() - 1);
  ids_.pop();
  labels_.pop_back();
  if (size() % kRowsPerWord == 0) {
    live_.pop_back();
    labelled_.pop_back();
  }
  dense_terms_.forget_from(size());
  return label;
}

void Segment::revive(size_t row) noexcept {
  live_[row / kRowsPerWord] |= row_bit(row);
  ++live_count_;
}

void Segment::remove(size_t row) noexcept {
  live_[row / kRowsPerWord] &= ~row_bit(row);
  --live_count_;
}

LabelCode Segment::exchange_label(size_t row, LabelCode label) noexcept {
  uint64_t& word = labelled_[row / kRowsPerWord];
  word = label != kNoLabel ? word | row_bit(row) : word & ~row_bit(row);
  return std::exchange(labels_[row], label);
}

}  // namespace truenear::core

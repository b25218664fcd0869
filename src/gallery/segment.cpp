#include "gallery/segment.hpp"

#include <utility>

#include "base/sizes.hpp"

namespace truenear::core {

Segment::Segment(const Session& session, size_t dim, size_t capacity)
    : dim_(dim),
      capacity_(capacity),
      rows_(capacity * dim * sizeof(float)),
      handle_(session.new_segment(rows_.as<float>(), capacity)),
      dense_terms_(capacity) {
  live_.reserve(divide_up(capacity, kRowsPerWord));
}

SegmentHandle Segment::copy_to(const Session& session, size_t threads) const {
  SegmentHandle handle = session.new_segment(rows_.as<float>(), capacity_);
  session.append(handle.get(), 0, size(), threads);
  return handle;
}

void Segment::stage(const Session& session, size_t count, tn_key_kind id_kind, size_t id_text_bytes,
                    size_t threads) {
  ids_.reserve(count, id_text_bytes, id_kind);
  reserve_more(labels_, count);
  session.append(handle_.get(), size(), count, threads);
}

void Segment::commit_row(const Key& id, tn_key_kind id_kind, LabelCode label) noexcept {
  if (size() % kRowsPerWord == 0) live_.push_back(0);
  live_.back() |= row_bit(size());
  ids_.push(id, id_kind);
  labels_.push_back(label);
  ++live_count_;
}

void Segment::remove(size_t row) noexcept {
  live_[row / kRowsPerWord] &= ~row_bit(row);
  --live_count_;
}

LabelCode Segment::exchange_label(size_t row, LabelCode label) noexcept {
  return std::exchange(labels_[row], label);
}

}  // namespace truenear::core

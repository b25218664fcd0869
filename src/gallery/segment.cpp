#include "gallery/segment.hpp"

#include <mutex>
#include <utility>

#include "base/os/process.hpp"
#include "base/sizes.hpp"

namespace truenear::core {
namespace {

[[maybe_unused]] const bool kForkHandlersInstalled =
    os::on_fork({[] { Segment::codes_lock().lock(); }, [] { Segment::codes_lock().unlock(); },
                 [] { Segment::codes_lock().unlock(); }});

}  // namespace

size_t encoding_threads(const ThreadLimit& threads, size_t row_count, size_t dim) {
  constexpr size_t kValuesPerThread = size_t{1} << 16;
  return threads.at_most(row_count * dim / kValuesPerThread);
}

Segment::Segment(const Session& session, std::unique_ptr<RowMemory> memory,
                 std::shared_ptr<const SealedPart> stored)
    : memory_(std::move(memory)),
      codes_(std::make_shared<SegmentCodes>(session, *memory_, std::move(stored))),
      laid_out_rows_(codes_->laid_out_rows()),
      dense_terms_(memory_->capacity()),
      documents_(memory_->capacity()) {
  codes_->is_stored = codes_->sealed != nullptr;
  live_.reserve(divide_up(memory_->capacity(), kRowsPerWord));
  labelled_.reserve(live_.capacity());
}

SpinLock& Segment::codes_lock() {
  static constinit SpinLock lock;
  return lock;
}

std::shared_ptr<SegmentCodes> Segment::codes() const {
  const std::lock_guard guard(codes_lock());
  return codes_;
}

void Segment::publish(const Session& session, std::shared_ptr<const SealedPart> layout,
                      bool is_stored, const ThreadLimit& threads) const {
  std::shared_ptr<SegmentCodes> codes = code_for(session, threads, std::move(layout));
  codes->is_stored = is_stored;
  const std::lock_guard guard(codes_lock());
  // One from the file is as good, and its memory is shared.
  if (codes->laid_out_rows() + (is_stored ? 1 : 0) <= laid_out_rows_) return;
  codes_.swap(codes);
  laid_out_rows_ = codes_->laid_out_rows();
}

// Growing by a share between layouts keeps their total cost in proportion to the rows. Where the
// back end made none, a larger gallery may yet repay one.
size_t Segment::rows_to_lay_out(size_t committed, size_t gallery_rows) const {
  const bool is_full = committed == memory_->capacity();
  const size_t rows = is_full ? committed : committed / kRowsPerWord * kRowsPerWord;
  const size_t done =
      std::max(laid_out_rows(), gallery_rows < 2 * weighed_among_ ? weighed_rows_.load() : 0);
  return rows >= kLeastLayoutRows && rows > done + (is_full ? 0 : done / 8) ? rows : 0;
}

void Segment::note_weighed(size_t row_count, size_t gallery_rows) const {
  weighed_rows_ = row_count;
  weighed_among_ = gallery_rows;
}

std::shared_ptr<SegmentCodes> Segment::code_for(const Session& session, const ThreadLimit& threads,
                                                std::shared_ptr<const SealedPart> sealed) const {
  auto codes = std::make_shared<SegmentCodes>(session, *memory_, std::move(sealed));
  append(session, *codes, 0, size(), threads);
  return codes;
}

void Segment::exchange_codes(std::shared_ptr<SegmentCodes>& codes) noexcept {
  codes_.swap(codes);
  laid_out_rows_ = codes_->laid_out_rows();
  note_weighed(0, 0);
}

void Segment::append(const Session& session, const SegmentCodes& codes, size_t first_row,
                     size_t end_row, const ThreadLimit& threads) const {
  first_row = std::max(first_row, codes.sealed_rows());
  if (first_row >= end_row) return;
  const size_t count = end_row - first_row;
  memory_->require_sound(first_row, end_row, threads);
  session.append(codes.growing.get(), first_row - codes.sealed_rows(), count,
                 encoding_threads(threads, count, memory_->rows().dim()));
}

void Segment::stage(const Session& session, size_t count, tn_key_kind id_kind, size_t id_text_bytes,
                    const ThreadLimit& threads) {
  ids_.reserve(count, id_text_bytes, id_kind);
  reserve_more(labels_, count);
  append(session, *codes_, size(), size() + count, threads);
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
  documents_.exchange(size() - 1, {});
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

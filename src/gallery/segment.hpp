#pragma once

#include <atomic>
#include <cstdint>
#include <span>
#include <vector>

#include "base/masks.hpp"
#include "base/spin.hpp"
#include "gallery/keys.hpp"
#include "gallery/label_table.hpp"
#include "gallery/row_cache.hpp"
#include "gallery/row_memory.hpp"
#include "gallery/segment_codes.hpp"
#include "metadata/segment_documents.hpp"

namespace truenear::core {

// Fewer rows have too few panels to choose between, and tell too little of their directions.
inline constexpr size_t kLeastLayoutRows = 1024;

size_t encoding_threads(const ThreadLimit& threads, size_t row_count, size_t dim);

// A run of rows that never move, with their ids, labels and documents. Rows join in two steps:
// stage() does all that can fail without showing them, and commit_row() shows them one by one.
class Segment {
 public:
  // `stored` is what the gallery's file holds for the first rows, which are about to be staged.
  Segment(const Session& session, std::unique_ptr<RowMemory> memory,
          std::shared_ptr<const SealedPart> stored = nullptr);

  // Removed rows count towards the size until the segment is rewritten.
  [[nodiscard]] size_t size() const { return labels_.size(); }
  [[nodiscard]] size_t live_count() const { return live_count_; }
  [[nodiscard]] size_t room() const { return memory_->capacity() - size(); }
  [[nodiscard]] bool is_live(size_t row) const {
    return (live_[row / kRowsPerWord] & row_bit(row)) != 0;
  }
  [[nodiscard]] RowMemory& memory() const { return *memory_; }
  // Not to be read before RowMemory::require_sound.
  [[nodiscard]] RowView row(size_t row) const { return memory_->rows().from(row); }
  [[nodiscard]] Key id(size_t row) const { return ids_[row]; }
  [[nodiscard]] LabelCode label(size_t row) const { return labels_[row]; }
  [[nodiscard]] std::span<const LabelCode> labels() const { return labels_; }
  // A removed row has none.
  [[nodiscard]] const SegmentDocuments& documents() const { return documents_; }
  [[nodiscard]] SegmentDocuments& documents() { return documents_; }
  [[nodiscard]] std::span<const uint64_t> live_mask() const { return live_; }
  // A removed row has no label, so these are all live.
  [[nodiscard]] std::span<const uint64_t> labelled_mask() const { return labelled_; }
  [[nodiscard]] std::shared_ptr<const RowMemory> shared_memory() const { return memory_; }

  // Codes are derived from the rows and change no answer, so they are replaced beside searches, as
  // a whole. A search keeps those that it began with.
  [[nodiscard]] std::shared_ptr<SegmentCodes> codes() const;
  // Does nothing if the segment has a layout of as many rows already.
  void publish(const Session& session, std::shared_ptr<const SealedPart> layout, bool is_stored,
               const ThreadLimit& threads) const;
  [[nodiscard]] size_t laid_out_rows() const { return laid_out_rows_; }
  // How many of the first `committed` rows should get a layout now; 0 if none is due.
  [[nodiscard]] size_t rows_to_lay_out(size_t committed, size_t gallery_rows) const;
  // After the back end was asked for a layout of so many rows, whether it made one or not.
  void note_weighed(size_t row_count, size_t gallery_rows) const;

  [[nodiscard]] const RowCache& dense_terms() const { return dense_terms_; }

  // Moving to another back end takes two steps too.
  [[nodiscard]] std::shared_ptr<SegmentCodes> code_for(
      const Session& session, const ThreadLimit& threads,
      std::shared_ptr<const SealedPart> sealed = nullptr) const;
  // Leaves the old codes in `codes`. The caller holds codes_lock().
  void exchange_codes(std::shared_ptr<SegmentCodes>& codes) noexcept;
  // Guards every segment's pointer to its codes, for moments at a time. A fork waits for it.
  static SpinLock& codes_lock();

  // The vectors of the next `count` rows are in the memory already.
  void stage(const Session& session, size_t count, tn_key_kind id_kind, size_t id_text_bytes,
             const ThreadLimit& threads);
  void commit_row(const Key& id, tn_key_kind id_kind, LabelCode label) noexcept;

  // Takes the last row, which is live, away altogether, and returns its label.
  LabelCode pop() noexcept;

  void remove(size_t row) noexcept;
  void revive(size_t row) noexcept;
  // Returns the label that the row had.
  LabelCode exchange_label(size_t row, LabelCode label) noexcept;

 private:
  void append(const Session& session, const SegmentCodes& codes, size_t first_row, size_t end_row,
              const ThreadLimit& threads) const;

  std::shared_ptr<RowMemory> memory_;
  mutable std::shared_ptr<SegmentCodes> codes_;
  mutable std::atomic<size_t> laid_out_rows_;
  mutable std::atomic<size_t> weighed_rows_{0};
  mutable std::atomic<size_t> weighed_among_{0};
  RowCache dense_terms_;
  SegmentDocuments documents_;
  KeyColumn ids_;
  std::vector<LabelCode> labels_;
  std::vector<uint64_t> live_;
  std::vector<uint64_t> labelled_;
  size_t live_count_ = 0;
};

}  // namespace truenear::core

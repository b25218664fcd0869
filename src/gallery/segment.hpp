#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "base/pages.hpp"
#include "gallery/keys.hpp"
#include "gallery/label_table.hpp"
#include "gallery/row_cache.hpp"
#include "registry/session.hpp"

namespace truenear::core {

inline constexpr size_t kRowsPerWord = 64;

constexpr uint64_t row_bit(size_t row) { return uint64_t{1} << (row % kRowsPerWord); }

inline size_t count_set_bits(std::span<const uint64_t> words) {
  size_t count = 0;
  for (const uint64_t word : words) count += static_cast<size_t>(std::popcount(word));
  return count;
}

template <class Visit>
void for_each_set_bit(std::span<const uint64_t> words, const Visit& visit) {
  for (size_t word = 0; word < words.size(); ++word) {
    for (uint64_t bits = words[word]; bits != 0; bits &= bits - 1) {
      visit(word * kRowsPerWord + static_cast<size_t>(std::countr_zero(bits)));
    }
  }
}

// A run of rows that never move, with their ids and labels. Rows join in two steps: stage() does
// all that can fail without showing them, and commit_row() shows them one by one.
class Segment {
 public:
  Segment(const Session& session, size_t dim, size_t capacity);

  // Removed rows count towards the size until the segment is rewritten.
  [[nodiscard]] size_t size() const { return labels_.size(); }
  [[nodiscard]] size_t live_count() const { return live_count_; }
  [[nodiscard]] size_t room() const { return capacity_ - size(); }
  [[nodiscard]] const float* row(size_t row) const { return rows_.as<float>() + row * dim_; }
  [[nodiscard]] Key id(size_t row) const { return ids_[row]; }
  [[nodiscard]] LabelCode label(size_t row) const { return labels_[row]; }
  [[nodiscard]] std::span<const uint64_t> live_mask() const { return live_; }
  [[nodiscard]] const tn_segment* backend_segment() const { return handle_.get(); }

  [[nodiscard]] const RowCache& dense_terms() const { return dense_terms_; }

  // Moving to another back end takes two steps too.
  [[nodiscard]] SegmentHandle copy_to(const Session& session, size_t threads) const;
  void adopt(SegmentHandle handle) noexcept { handle_ = std::move(handle); }

  // Where the vectors of the next rows are written before stage().
  [[nodiscard]] float* spare_rows() { return rows_.as<float>() + size() * dim_; }
  void stage(const Session& session, size_t count, tn_key_kind id_kind, size_t id_text_bytes,
             size_t threads);
  void commit_row(const Key& id, tn_key_kind id_kind, LabelCode label) noexcept;

  void remove(size_t row) noexcept;
  // Returns the label that the row had.
  LabelCode exchange_label(size_t row, LabelCode label) noexcept;

 private:
  size_t dim_;
  size_t capacity_;
  Pages rows_;
  SegmentHandle handle_;
  RowCache dense_terms_;
  KeyColumn ids_;
  std::vector<LabelCode> labels_;
  std::vector<uint64_t> live_;
  size_t live_count_ = 0;
};

}  // namespace truenear::core

#pragma once

#include "gallery/gallery.hpp"
#include "search/score.hpp"

namespace truenear::core {

// The rows that one call scans: a gallery's permanent segments and then, if wanted, its annex's.
// Slots count through both. The caller holds the gallery's lock.
class Corpus {
 public:
  enum class Annex { kIncluded, kLeftOut };

  Corpus(const Gallery& gallery, Annex annex);

  [[nodiscard]] const Gallery& gallery() const { return gallery_; }
  [[nodiscard]] const Gallery* annex() const { return annex_; }
  // For what both parts share: the dimension, the metric, the threads and the back end.
  [[nodiscard]] const RowStore& store() const { return gallery_.rows(); }
  [[nodiscard]] Scorer scorer() const {
    return {store().metric(), store().dim(), store().scoring_isa()};
  }
  [[nodiscard]] tn_key_kind id_kind() const { return id_kind_; }
  [[nodiscard]] tn_key_kind label_kind() const { return label_kind_; }
  [[nodiscard]] size_t live_count() const { return live_count_; }
  // Removed rows included.
  [[nodiscard]] size_t slot_count() const {
    return store().slot_count() + (annex_ != nullptr ? annex_->rows().slot_count() : 0);
  }

  [[nodiscard]] uint32_t permanent_segments() const { return permanent_segments_; }
  [[nodiscard]] size_t segment_count() const {
    return permanent_segments_ + (annex_ != nullptr ? annex_->rows().segment_count() : 0);
  }
  [[nodiscard]] const Segment& segment(size_t index) const {
    return index < permanent_segments_ ? store().segment(index)
                                       : annex_->rows().segment(index - permanent_segments_);
  }

  [[nodiscard]] bool is_provisional(Slot slot) const { return slot.segment >= permanent_segments_; }
  // The grade under which a provisional row names no query.
  [[nodiscard]] float lowest_grade_of(Slot provisional) const {
    return gallery_.lowest_grade_of({provisional.segment - permanent_segments_, provisional.row});
  }
  void ask_for(Slot slot) const { segment(slot.segment).memory().ask_for(slot.row); }
  // The rows as float32, one after another.
  void copy_rows(std::span<const Slot> slots, float* packed) const;
  // Fails if the row's file is damaged there.
  [[nodiscard]] RowView row(Slot slot) const {
    const Segment& holder = segment(slot.segment);
    holder.memory().require_sound(slot.row);
    return holder.row(slot.row);
  }
  [[nodiscard]] Key id(Slot slot) const { return segment(slot.segment).id(slot.row); }
  // Equal for rows with equal labels, in whichever part they are.
  [[nodiscard]] LabelCode label_number(Slot slot) const {
    const LabelCode code = segment(slot.segment).label(slot.row);
    return is_provisional(slot) ? number_of_provisional(code) : code;
  }
  [[nodiscard]] std::optional<Key> label(Slot slot) const {
    const Gallery& part = is_provisional(slot) ? *annex_ : gallery_;
    return part.labels().key_of(segment(slot.segment).label(slot.row));
  }

 private:
  [[nodiscard]] LabelCode number_of_provisional(LabelCode code) const;

  const Gallery& gallery_;
  const Gallery* annex_;
  uint32_t permanent_segments_;
  tn_key_kind id_kind_;
  tn_key_kind label_kind_;
  size_t live_count_;
};

// The ids and labels of some rows, on their way to a caller.
struct RowKeys {
  explicit RowKeys(const Corpus& corpus) : ids(corpus.id_kind()), labels(corpus.label_kind()) {}

  void reserve(size_t count);
  void push(const Corpus& corpus, Slot slot) {
    ids.push(corpus.id(slot));
    labels.push(corpus.label_kind() != TN_KEYS_NONE ? corpus.label(slot) : std::nullopt);
  }
  void push_gap();

  KeyOutput ids;
  KeyOutput labels;
};

}  // namespace truenear::core

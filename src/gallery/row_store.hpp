#pragma once

#include <memory>
#include <vector>

#include "base/cores.hpp"
#include "base/isa.hpp"
#include "base/progress.hpp"
#include "gallery/segment.hpp"
#include "gallery/vectors.hpp"
#include "registry/registry.hpp"

namespace truenear::core {

// Where a row is. Slots sort in the gallery's order.
struct Slot {
  static constexpr unsigned kRowBits = 16;
  static constexpr unsigned kSegmentBits = 24;

  uint32_t segment;
  uint32_t row;

  // NOLINTNEXTLINE(modernize-use-nullptr): the check misreads a defaulted <=>
  auto operator<=>(const Slot&) const = default;
};

// A gallery's segments, oldest first, and the back end that scans them.
class RowStore {
 public:
  // Rows that are in place but hidden. Whatever was not committed is dropped on destruction.
  class Staged {
   public:
    Staged(RowStore& store, const VectorInput& vectors, const KeyList& ids, Progress& progress);
    ~Staged();
    Staged(const Staged&) = delete;
    Staged& operator=(const Staged&) = delete;

    Slot commit_next(const Key& id, LabelCode label) noexcept;

   private:
    Staged(RowStore& store, tn_key_kind id_kind);

    RowStore& store_;
    tn_key_kind id_kind_;
    size_t segment_;  // the first that may have room
  };

  RowStore(const Placement& placement, size_t dim, tn_metric metric, ThreadLimit threads,
           std::string_view module = {});

  [[nodiscard]] size_t dim() const { return dim_; }
  [[nodiscard]] tn_metric metric() const { return metric_; }
  [[nodiscard]] const ThreadLimit& threads() const { return threads_; }
  [[nodiscard]] const Placement& placement() const { return placement_; }
  [[nodiscard]] const Session& session() const { return *session_; }
  [[nodiscard]] Isa scoring_isa() const { return session_->is_oracle() ? Isa::kPortable : isa_; }
  [[nodiscard]] tn_key_kind id_kind() const { return id_kind_; }
  [[nodiscard]] size_t live_count() const { return live_count_; }

  [[nodiscard]] size_t segment_count() const { return segments_.size(); }
  [[nodiscard]] const Segment& segment(size_t index) const { return *segments_[index]; }
  [[nodiscard]] const float* row(Slot slot) const { return segment(slot.segment).row(slot.row); }
  [[nodiscard]] Key id(Slot slot) const { return segment(slot.segment).id(slot.row); }
  [[nodiscard]] LabelCode label(Slot slot) const { return segment(slot.segment).label(slot.row); }

  template <class Visit>
  void for_each_live(const Visit& visit) const {
    for (uint32_t index = 0; index < segments_.size(); ++index) {
      for_each_set_bit(segment(index).live_mask(), [&](size_t row) {
        visit(Slot{index, static_cast<uint32_t>(row)});
      });
    }
  }

  // Both return the label that the row had.
  LabelCode remove(Slot slot) noexcept;
  LabelCode exchange_label(Slot slot, LabelCode label) noexcept;

  // Hands all rows to another back end; all or nothing.
  void move_to(const Placement& placement, Progress& progress);

  // Once a third of the rows are removed ones, rewrites the segments without them, one at a time
  // so that little extra memory is needed. Returns whether any slot changed.
  bool reclaim_removed() noexcept;

 private:
  [[nodiscard]] size_t largest_capacity() const;
  [[nodiscard]] size_t encoding_threads(size_t row_count) const;
  void add_segment(size_t rows_wanted);
  void merge(size_t first, size_t end, size_t live_rows);

  size_t dim_;
  tn_metric metric_;
  ThreadLimit threads_;
  Isa isa_ = choose_isa();
  Placement placement_;
  std::unique_ptr<Session> session_;
  std::vector<std::unique_ptr<Segment>> segments_;
  tn_key_kind id_kind_ = TN_KEYS_NONE;
  size_t live_count_ = 0;
  size_t removed_count_ = 0;
};

}  // namespace truenear::core

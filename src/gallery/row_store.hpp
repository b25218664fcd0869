#pragma once

#include <memory>
#include <vector>

#include "base/cores.hpp"
#include "base/isa.hpp"
#include "base/progress.hpp"
#include "gallery/segment.hpp"
#include "gallery/vectors.hpp"
#include "metadata/document_batch.hpp"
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

// The id index keeps the highest numbers for its empty cells.
inline constexpr size_t kMostSegments = (size_t{1} << Slot::kSegmentBits) - 1;
// In rows. It is part of the file format.
size_t largest_segment(size_t dim);

// A gallery's segments, oldest first, and the back end that scans them.
class RowStore {
 public:
  // Rows that are in place but hidden. Whatever was not committed is dropped on destruction.
  class Staged {
   public:
    Staged(RowStore& store, const VectorInput& vectors, const KeyList& ids, Progress& progress);
    // For vectors that are in place already: in `memory`, or else in the last segment.
    Staged(RowStore& store, std::unique_ptr<RowMemory> memory,
           std::shared_ptr<const SealedPart> codes, const KeyColumn& ids);
    ~Staged();
    Staged(const Staged&) = delete;
    Staged& operator=(const Staged&) = delete;

    // Where the next rows are going to be.
    [[nodiscard]] std::vector<Slot> next_slots(size_t count) const;
    Slot commit_next(const Key& id, LabelCode label) noexcept;

   private:
    Staged(RowStore& store, tn_key_kind id_kind);

    RowStore& store_;
    tn_key_kind id_kind_;
    size_t segment_;  // the first that may have room
  };

  RowStore(const Placement& placement, const RowFormat& format, ThreadLimit threads,
           std::string_view module, RowSpace* space);
  // A resident store on the leader's back end, wherever that moves, so that one scan covers both.
  // A leader has one follower at a time, and outlives it.
  explicit RowStore(RowStore* leader);
  ~RowStore();
  RowStore(const RowStore&) = delete;
  RowStore& operator=(const RowStore&) = delete;

  [[nodiscard]] const RowFormat& format() const { return format_; }
  [[nodiscard]] size_t dim() const { return format_.dim; }
  [[nodiscard]] tn_metric metric() const { return format_.metric; }
  [[nodiscard]] const ThreadLimit& threads() const { return threads_; }
  [[nodiscard]] const Placement& placement() const { return placement_; }
  [[nodiscard]] const Session& session() const { return *session_; }
  [[nodiscard]] std::shared_ptr<const Session> shared_session() const { return session_; }
  [[nodiscard]] Isa scoring_isa() const { return session_->is_oracle() ? Isa::kPortable : isa_; }
  [[nodiscard]] tn_key_kind id_kind() const { return id_kind_; }
  [[nodiscard]] size_t live_count() const { return live_count_; }
  // Differs between stores, and changes whenever a row comes, goes or moves.
  [[nodiscard]] uint64_t revision() const { return revision_; }
  // For a store that has the other's live rows, in their order.
  void take_revision_of(const RowStore& other) noexcept { revision_ = other.revision_; }

  [[nodiscard]] bool is_resident() const { return space_ == nullptr; }
  // For reading rows outside the gallery's lock; see RowSpace.
  [[nodiscard]] std::shared_ptr<const void> pin() const {
    return space_ != nullptr ? space_->pin() : nullptr;
  }

  [[nodiscard]] size_t slot_count() const { return live_count_ + removed_count_; }
  void set_id_kind(tn_key_kind kind) noexcept { id_kind_ = kind; }

  struct Size {
    size_t segments;
    size_t last_rows;
    bool operator==(const Size&) const = default;
  };
  [[nodiscard]] Size size() const {
    return {segments_.size(), segments_.empty() ? 0 : segments_.back()->size()};
  }

  [[nodiscard]] size_t segment_count() const { return segments_.size(); }
  [[nodiscard]] const Segment& segment(size_t index) const { return *segments_[index]; }
  // Fails if the row's file is damaged there.
  [[nodiscard]] RowView row(Slot slot) const {
    segment(slot.segment).memory().require_sound(slot.row);
    return segment(slot.segment).row(slot.row);
  }
  [[nodiscard]] Key id(Slot slot) const { return segment(slot.segment).id(slot.row); }
  [[nodiscard]] LabelCode label(Slot slot) const { return segment(slot.segment).label(slot.row); }
  [[nodiscard]] const Document& document(Slot slot) const {
    return segment(slot.segment).documents()[slot.row];
  }

  // The nearest one, to share a basis with; null if there is none.
  [[nodiscard]] std::shared_ptr<const SealedPart> layout_before(size_t index) const;

  // How many slots come before this one.
  [[nodiscard]] size_t ordinal_of(Slot slot) const {
    size_t before = slot.row;
    for (size_t index = 0; index < slot.segment; ++index) before += segment(index).size();
    return before;
  }

  template <class Visit>
  void for_each_live(const Visit& visit) const {
    for (uint32_t index = 0; index < segments_.size(); ++index) {
      for_each_set_bit(segment(index).live_mask(), [&](size_t row) {
        visit(Slot{index, static_cast<uint32_t>(row)});
      });
    }
  }

  // These return the label that the row had. pop() takes the last row, which is live, away.
  LabelCode pop() noexcept;
  LabelCode remove(Slot slot) noexcept;
  LabelCode exchange_label(Slot slot, LabelCode label) noexcept;

  void revive(Slot slot) noexcept;

  // Puts each document of the batch where it will stay, for the row in its slot, which may be
  // staged. They must then be given to their rows with nothing in between that can fail.
  [[nodiscard]] std::vector<Document> shelve(const DocumentBatch& batch,
                                             std::span<const Slot> slots);
  void make_room_for_document(Slot slot) {
    segments_[slot.segment]->documents().make_room(slot.row);
  }
  Document exchange_document(Slot slot, Document document) noexcept {
    return segments_[slot.segment]->documents().exchange(slot.row, std::move(document));
  }

  // Hands all rows to another back end, which must have room for them; all or nothing. Layouts and
  // a file's codes go along if it has the same cache format.
  void move_to(const Placement& placement, Progress& progress);

  // Whether a third of the rows of a resident gallery are removed ones.
  [[nodiscard]] bool reclaim_is_due() const {
    return space_ == nullptr && 2 * removed_count_ > live_count_;
  }
  // Rewrites the segments without the removed rows, one at a time so that little extra memory is
  // needed. Slots change, also if it fails halfway.
  void reclaim_removed();

 private:
  void add_segment(size_t rows_wanted, Progress& progress);
  void merge(size_t first, size_t end, size_t live_rows);

  RowFormat format_;
  ThreadLimit threads_;
  Isa isa_ = choose_isa();
  RowSpace* space_;
  Placement placement_;
  std::shared_ptr<Session> session_;
  RowStore* leader_ = nullptr;
  RowStore* follower_ = nullptr;
  std::vector<std::unique_ptr<Segment>> segments_;
  tn_key_kind id_kind_ = TN_KEYS_NONE;
  size_t live_count_ = 0;
  size_t removed_count_ = 0;
  uint64_t revision_;
};

}  // namespace truenear::core

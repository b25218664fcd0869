#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "gallery/auto_placement.hpp"
#include "gallery/id_index.hpp"
#include "gallery/label_table.hpp"
#include "gallery/row_store.hpp"

namespace truenear::core {

class LayoutBuilder;

// How a gallery is scanned, as opposed to what it holds.
struct Settings {
  std::optional<Placement> placement;  // nothing for "auto"
  ThreadLimit threads;
  std::string module;  // the bytes of a module file, or empty
};

// What default ids count on from, once a row has this integer id.
uint64_t next_id_after(uint64_t next_id, const Key& id);

// Rows, ids and labels, kept consistent. Every change first does all that can fail, out of sight,
// and then commits with steps that cannot. Only the const members may run side by side.
class Gallery {
 public:
  // `space` is null for a resident gallery.
  Gallery(size_t dim, tn_metric metric, const Settings& settings, RowSpace* space,
          LayoutBuilder& layout_builder);

  [[nodiscard]] const RowStore& rows() const { return rows_; }
  [[nodiscard]] const LabelTable& labels() const { return labels_; }
  [[nodiscard]] AutoPlacement& auto_placement() { return auto_placement_; }
  [[nodiscard]] LayoutBuilder& layout_builder() const { return layout_builder_; }
  [[nodiscard]] std::optional<Slot> find(const Key& id) const { return index_.find(id); }
  // Fails on an id that is not there.
  [[nodiscard]] std::vector<Slot> slots_of(const KeyList& ids) const;

  // Above every integer id ever held; 2^63 once they are used up.
  [[nodiscard]] uint64_t next_id() const { return std::max(next_id_, next_annex_id_); }
  // The ids that `count` rows get if the caller names none.
  [[nodiscard]] KeyList default_ids(size_t count) const;

  enum class OnExistingId { kFail, kReplace };
  void put(const VectorInput& vectors, const KeyList& ids, const KeyList* labels,
           OnExistingId on_existing, Progress& progress);
  void remove(const KeyList& ids);
  void relabel(const KeyList& ids, const KeyList& labels);
  // Frees the room of all removed rows of a resident gallery.
  void reclaim_all();

  // The provisional rows, a gallery of their own on this one's back end; null if there are none.
  // Checkpoints and files know nothing of them.
  [[nodiscard]] const Gallery* annex() const { return annex_.get(); }
  // Fails unless rows with these ids and labels could be committed beside the annex's.
  void require_apart_from_annex(const KeyList* ids, const KeyList* labels) const;
  void promote(const VectorInput& vectors, const KeyList& ids, const KeyList& labels,
               Progress& progress);
  void reserve_ids_below(uint64_t limit) noexcept {
    next_annex_id_ = std::max(next_annex_id_, std::min(limit, uint64_t{1} << 63U));
  }
  // Adds the annex's rows to the permanent ones, and leaves the annex as it is.
  void put_annex(Progress& progress);
  void clear_annex() noexcept { annex_.reset(); }
  // For a gallery that was loaded to take the other's place.
  void inherit_annex(const Gallery& other, Progress& progress);

  // Between begin() and keep() or roll_back(), what it takes to undo the changes is recorded. Rows
  // are only ever appended, so that is little, and it also says what a file has to be told.
  struct Edit {
    Slot slot;
    LabelCode old_label;  // still referenced
    bool removed;
  };
  struct Checkpoint {
    RowStore::Size size;
    uint64_t next_id;
    tn_key_kind id_kind;
    tn_key_kind label_kind;
    std::vector<Edit> edits;
  };
  void begin() noexcept;
  [[nodiscard]] const Checkpoint& checkpoint() const { return *checkpoint_; }
  [[nodiscard]] RowStore::Size committed_size() const {
    return checkpoint_ ? checkpoint_->size : rows_.size();
  }
  [[nodiscard]] bool has_open_changes() const;
  void keep() noexcept;
  void roll_back() noexcept;

  // For replaying a file, whose changes have been checked.
  struct StoredLabels {
    const KeyColumn& names;
    std::span<const uint32_t> entries;  // 0 for none, or else 1 + the place in `names`
  };
  void restore_counters(uint64_t next_id, tn_key_kind id_kind, tn_key_kind label_kind) noexcept;
  // The vectors are in `memory`, which starts a segment and may come with codes, or else in the
  // last segment's.
  void append_stored(std::unique_ptr<RowMemory> memory, std::shared_ptr<const SealedPart> codes,
                     const KeyColumn& ids, const StoredLabels& labels);
  void edit_stored(std::span<const Slot> relabelled, const StoredLabels& labels,
                   std::span<const Slot> removed);

 private:
  Gallery(RowStore* leader, LayoutBuilder& layout_builder);

  void put_in_annex(const VectorInput& vectors, const KeyList& ids, const KeyList& labels,
                    Progress& progress);
  void reserve_edits(size_t count);
  void set_label(Slot slot, LabelCode label) noexcept;
  void remove_row(Slot slot) noexcept;
  void record(const Edit& edit) noexcept;
  void reclaim_if_due() noexcept;

  RowStore rows_;
  AutoPlacement auto_placement_;
  LayoutBuilder& layout_builder_;
  IdIndex index_;
  LabelTable labels_;
  uint64_t next_id_ = 0;
  std::optional<Checkpoint> checkpoint_;
  std::unique_ptr<Gallery> annex_;
  uint64_t next_annex_id_ = 0;  // outlasts the annex, so that ids are not given out twice
};

}  // namespace truenear::core

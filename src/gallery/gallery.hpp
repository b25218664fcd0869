#pragma once

#include <algorithm>
#include <cmath>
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

// The default id of a provisional row.
OwnedKey annex_id(uint64_t number, tn_key_kind kind);

// Rows, ids, labels and metadata, kept consistent. Every change first does all that can fail, out
// of sight, and then commits with steps that cannot. Only the const members may run side by side.
class Gallery {
 public:
  // `space` is null for a resident gallery.
  Gallery(const RowFormat& format, const Settings& settings, RowSpace* space,
          LayoutBuilder& layout_builder);

  [[nodiscard]] const RowStore& rows() const { return rows_; }
  [[nodiscard]] const LabelTable& labels() const { return labels_; }
  [[nodiscard]] const Schema& schema() const;
  [[nodiscard]] AutoPlacement& auto_placement() { return auto_placement_; }
  [[nodiscard]] LayoutBuilder& layout_builder() const { return layout_builder_; }
  [[nodiscard]] std::optional<Slot> find(const Key& id) const { return index_.find(id); }
  [[nodiscard]] std::optional<Key> label_of(Slot slot) const {
    return labels_.key_of(rows_.label(slot));
  }
  enum class OnMissing { kFail, kPassOver };
  [[nodiscard]] std::vector<Slot> slots_of(const KeyList& ids,
                                           OnMissing on_missing = OnMissing::kFail) const;
  // Rises whenever a row is removed or changed.
  [[nodiscard]] uint64_t edit_count() const { return edit_count_; }

  // Above every integer id ever held; 2^63 once they are used up.
  [[nodiscard]] uint64_t next_id() const { return std::max(next_id_, next_annex_id_); }
  // The ids that `count` rows get if the caller names none.
  [[nodiscard]] KeyList default_ids(size_t count) const;

  enum class OnExistingId { kFail, kReplace };
  // `labels` and `metadata` may be null.
  void put(const VectorInput& vectors, const KeyList& ids, const KeyList* labels,
           const tn_value* metadata, OnExistingId on_existing, Progress& progress);
  // The rows with any of the ids or labels that are among the slots, which are in order. Any of the
  // three may be null. Returns their number.
  size_t remove(const KeyList* ids, const KeyList* labels, const std::vector<Slot>* among,
                OnMissing on_missing);
  void update_metadata(const KeyList& ids, const tn_value& metadata);
  void relabel(const KeyList& ids, const KeyList& labels);
  // Frees the room of all removed rows of a resident gallery.
  void reclaim_all();

  // The provisional rows, a gallery of their own on this one's back end; null if there are none.
  // Checkpoints and files know nothing of them.
  [[nodiscard]] const Gallery* annex() const { return annex_.get(); }
  // Fails unless rows with these ids and labels could be committed beside the annex's.
  void require_apart_from_annex(const KeyList* ids, const KeyList* labels) const;
  // Such rows name a query only with at least `lowest_grade`. Their policy also had this `margin`.
  void promote(const VectorInput& vectors, const KeyList& ids, const KeyList& labels,
               float lowest_grade, float margin, Progress& progress);
  // For a slot of the annex. It is minus infinity for a row that no policy admitted.
  [[nodiscard]] float lowest_grade_of(Slot provisional) const;
  void reserve_ids_below(uint64_t limit) noexcept {
    next_annex_id_ = std::max(next_annex_id_, std::min(limit, uint64_t{1} << 63U));
  }
  // Adds the annex's rows to the permanent ones, and leaves the annex as it is.
  void put_annex(Progress& progress);
  void clear_annex() noexcept;
  // For a gallery that was loaded to take the other's place.
  void inherit_annex(const Gallery& other);
  void take_revision_of(const Gallery& other) noexcept { rows_.take_revision_of(other.rows_); }

  // In annex_upkeep.cpp. The first goes before rows are removed, replaced or relabelled, and the
  // second afterwards. Rows that it drops under a checkpoint come back after a rollback, and
  // those that were there at remember_annex() come back as they were then.
  void anchor_annex();
  void follow_with_annex() noexcept;
  void remember_annex();
  void forget_earlier_annex() noexcept;
  void give_up_annex(const char* cause) noexcept;

  // Between begin() and keep() or roll_back(), what it takes to undo the changes is recorded. Rows
  // are only ever appended, so that is little, and it also says what a file has to be told.
  struct Edit {
    enum class Kind { kRemoval, kLabel, kMetadata };

    Slot slot;
    Kind kind;
    LabelCode old_label;  // still referenced
    Document old_document = {};
  };
  struct Checkpoint {
    RowStore::Size size;
    uint64_t next_id;
    tn_key_kind id_kind;
    tn_key_kind label_kind;
    std::shared_ptr<const Schema> schema;
    std::vector<Edit> edits;
  };
  void begin() noexcept;
  [[nodiscard]] bool has_checkpoint() const { return checkpoint_.has_value(); }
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
  // Slot i gets document i of the shelf.
  void restore_documents(std::span<const Slot> slots, const std::shared_ptr<const Shelf>& shelf,
                         const Schema& columns);
  void edit_stored(std::span<const Slot> relabelled, const StoredLabels& labels,
                   std::span<const Slot> removed);

 private:
  struct Anchor {
    OwnedKey id;
    double merit;  // of the provisional row against it, which tells if its vector has changed
  };
  struct Lean {
    float lowest_grade = -INFINITY;
    float margin = 0;
    std::optional<Anchor> anchor = std::nullopt;
    bool is_doomed = false;  // its label is being removed
    bool is_remembered = false;
  };
  struct Provisional {
    std::vector<float> vector;
    OwnedKey id;
    OwnedKey label;
    Lean lean;
  };
  struct Seeker {
    RowView vector;
    Key label;
    Lean* lean;
  };
  struct NewDocuments {
    DocumentBatch batch = {};  // empty if no row has one
    std::shared_ptr<const Schema> schema;
  };

  Gallery(RowStore* leader, LayoutBuilder& layout_builder);

  // In gallery_metadata.cpp.
  [[nodiscard]] NewDocuments documents_for(const KeyList& ids, const tn_value* metadata,
                                           bool replaces) const;
  [[nodiscard]] std::shared_ptr<const Schema> schema_with(const Schema& added,
                                                          const std::vector<Slot>& replaced) const;
  [[nodiscard]] bool has_column_outside(std::string_view column, std::vector<Slot> left_out) const;
  void set_document(Slot slot, Document document) noexcept;

  void put_in_annex(const VectorInput& vectors, const KeyList& ids, const KeyList& labels,
                    Progress& progress);
  [[nodiscard]] std::vector<Provisional> annex_rows() const;
  void replace_annex(const std::vector<Provisional>& rows);
  void find_anchors(std::span<const Seeker> seekers) const;
  [[nodiscard]] std::optional<Slot> find_anchor(const RowView& vector, const Anchor& anchor) const;
  [[nodiscard]] bool is_annex_in_step() const;
  [[nodiscard]] std::vector<Provisional> still_supported(std::vector<Provisional> rows);
  void doom_the_unrecognised(std::span<const Seeker> orphans) const;
  void renumber_clashes(std::vector<Provisional>& rows);

  // Sets the flag of each label that some row has.
  [[nodiscard]] std::vector<Slot> slots_labelled(const KeyList& labels,
                                                 std::vector<bool>& is_found) const;
  void reserve_edits(size_t count);
  void set_label(Slot slot, LabelCode label) noexcept;
  void remove_row(Slot slot) noexcept;
  void record(Edit edit) noexcept;
  void reclaim_if_due() noexcept;

  RowStore rows_;
  AutoPlacement auto_placement_;
  LayoutBuilder& layout_builder_;
  IdIndex index_;
  LabelTable labels_;
  std::shared_ptr<const Schema> schema_;  // replaced whole; null until the first column
  uint64_t next_id_ = 0;
  std::optional<Checkpoint> checkpoint_;
  uint64_t edit_count_ = 0;
  std::unique_ptr<Gallery> annex_;
  std::vector<Lean> leans_;  // of its rows, in order
  std::vector<Provisional> dropped_;
  std::vector<Provisional> remembered_;
  tn_key_kind annex_id_kind_ = TN_KEYS_NONE;  // of those too
  tn_key_kind annex_label_kind_ = TN_KEYS_NONE;
  uint64_t next_annex_id_ = 0;  // outlasts the annex, so that ids are not given out twice
};

}  // namespace truenear::core

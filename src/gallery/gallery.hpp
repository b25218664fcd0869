#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/fair_lock.hpp"
#include "gallery/auto_placement.hpp"
#include "gallery/id_index.hpp"
#include "gallery/label_table.hpp"
#include "gallery/row_store.hpp"

namespace truenear::core {

class Module;

// Rows, ids and labels, kept consistent. Every change first does all that can fail, out of sight,
// and then commits with steps that cannot. The caller holds lock() as each call needs.
class Gallery {
 public:
  // `module` stands for options.module.
  Gallery(size_t dim, tn_metric metric, const tn_gallery_options& options,
          const Module* module = nullptr);

  [[nodiscard]] FairLock& lock() const { return lock_; }
  [[nodiscard]] const std::optional<std::string>& model() const { return model_; }
  [[nodiscard]] const RowStore& rows() const { return rows_; }
  [[nodiscard]] const LabelTable& labels() const { return labels_; }
  [[nodiscard]] std::optional<Slot> find(const Key& id) const { return index_.find(id); }
  // Fails on an id that is not there.
  [[nodiscard]] std::vector<Slot> slots_of(const KeyList& ids) const;

  // The ids that `count` rows get if the caller names none.
  [[nodiscard]] KeyList default_ids(size_t count) const;

  enum class OnExistingId { kFail, kReplace };
  void put(const VectorInput& vectors, const KeyList& ids, const KeyList* labels,
           OnExistingId on_existing, Progress& progress);
  void remove(const KeyList& ids);
  void relabel(const KeyList& ids, const KeyList& labels);

  // Takes the lock itself, and does nothing but in the child of a fork.
  void leave_device_after_fork(Progress& progress);

 private:
  Gallery(size_t dim, tn_metric metric, const tn_gallery_options& options, const Module* module,
          const std::optional<Placement>& named);

  LabelCode remove_row(Slot slot) noexcept;
  void reclaim_removed() noexcept;

  mutable FairLock lock_;
  std::optional<std::string> model_;
  RowStore rows_;
  AutoPlacement auto_placement_;
  IdIndex index_;
  LabelTable labels_;
  uint64_t next_id_ = 0;  // above every integer id ever held; 2^63 once they are used up
};

}  // namespace truenear::core

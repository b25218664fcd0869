#include "gallery/gallery.hpp"

#include <algorithm>

#include "base/failure.hpp"
#include "base/log.hpp"
#include "module/factory.hpp"

namespace truenear::core {
namespace {

size_t checked_dim(size_t dim) {
  if (dim < 1 || dim > TN_MAX_DIM) {
    fail_input("the dimension is ", dim, "; it must be from 1 to ", TN_MAX_DIM);
  }
  return dim;
}

tn_metric checked_metric(tn_metric metric) {
  if (metric < TN_METRIC_COSINE || metric > TN_METRIC_L2SQ) {
    fail_input("there is no metric number ", metric);
  }
  return metric;
}

std::optional<std::string> checked_model(const char* model) {
  if (model == nullptr) return std::nullopt;
  if (!is_utf8(model)) fail_input("the model's name is not valid UTF-8");
  return model;
}

std::optional<Placement> named_placement(const char* backend, const Module* module, size_t dim) {
  const std::string_view name = backend != nullptr ? backend : "";
  return module != nullptr ? module->placement(name, dim) : find_placement(name);
}

std::optional<Key> find_repeated(const KeyList& ids) {
  size_t rising = 1;
  while (rising < ids.size() && ids[rising - 1] < ids[rising]) ++rising;
  if (rising >= ids.size()) return std::nullopt;
  std::vector<Key> sorted(ids.size());
  for (size_t index = 0; index < ids.size(); ++index) sorted[index] = ids[index];
  std::sort(sorted.begin(), sorted.end());
  const auto repeated = std::adjacent_find(sorted.begin(), sorted.end());
  if (repeated == sorted.end()) return std::nullopt;
  return *repeated;
}

}  // namespace

Gallery::Gallery(size_t dim, tn_metric metric, const tn_gallery_options& options,
                 const Module* module)
    : Gallery(dim, metric, options, module, named_placement(options.backend, module, dim)) {}

Gallery::Gallery(size_t dim, tn_metric metric, const tn_gallery_options& options,
                 const Module* module, const std::optional<Placement>& named)
    : model_(checked_model(options.model)),
      rows_(named.value_or(cpu_placement()), checked_dim(dim), checked_metric(metric),
            ThreadLimit(options.threads), module != nullptr ? module->bytes() : std::string_view()),
      auto_placement_(rows_, !named),
      index_(rows_) {
  log(TN_LOG_INFO, "a gallery of dimension ", dim, " starts on back end '", rows_.placement().name,
      "'");
}

void Gallery::leave_device_after_fork(Progress& progress) {
  if (!auto_placement_.is_stranded()) return;
  const FairLock::Hold hold(lock_, FairLock::Access::kWrite, progress);
  auto_placement_.return_to_cpu(progress);
}

std::vector<Slot> Gallery::slots_of(const KeyList& ids) const {
  ids.require_kind(rows_.id_kind());
  std::vector<Slot> slots(ids.size());
  for (size_t index = 0; index < ids.size(); ++index) {
    const std::optional<Slot> slot = find(ids[index]);
    if (!slot) fail_input("id ", quote_key(ids[index], ids.kind()), " is not in the gallery");
    slots[index] = *slot;
  }
  return slots;
}

KeyList Gallery::default_ids(size_t count) const {
  if (count == 0) return KeyList::counting(static_cast<int64_t>(next_id_), 0);
  if (rows_.id_kind() == TN_KEYS_STRING) {
    fail_input("this gallery's ids are strings, so new rows need ids of their own");
  }
  if (count > (uint64_t{1} << 63U) - next_id_) {
    fail_input("default ids count on from the largest id so far, ", next_id_ - 1,
               ", and would pass the range of int64; give the rows ids of their own");
  }
  return KeyList::counting(static_cast<int64_t>(next_id_), count);
}

void Gallery::put(const VectorInput& vectors, const KeyList& ids, const KeyList* labels,
                  OnExistingId on_existing, Progress& progress) {
  ids.require_size(vectors.size(), "rows");
  ids.require_kind(rows_.id_kind());
  if (labels != nullptr) labels->require_size(vectors.size(), "rows");
  if (const std::optional<Key> repeated = find_repeated(ids)) {
    fail_input("id ", quote_key(*repeated, ids.kind()), " is given twice in one call; give it ",
               "once, and use upsert to replace its row later");
  }
  for (size_t index = 0; on_existing == OnExistingId::kFail && index < ids.size(); ++index) {
    if (find(ids[index])) {
      fail_input("id ", quote_key(ids[index], ids.kind()),
                 " is already in the gallery; use upsert to replace its row");
    }
  }
  auto_placement_.prepare_for(rows_.live_count() + ids.size(), progress);
  {
    LabelTable::References references(labels_, labels);
    index_.reserve(ids.size());
    std::optional<RowStore::Staged> staged;
    try {
      staged.emplace(rows_, vectors, ids, progress);
    } catch (const Failure& failure) {
      if (!auto_placement_.retreat_from(failure, progress)) throw;
      staged.emplace(rows_, vectors, ids, progress);
    }

    for (size_t index = 0; index < ids.size(); ++index) {
      const Key id = ids[index];
      LabelCode label = references.take(index);
      if (const std::optional<Slot> old = find(id)) {
        const LabelCode old_label = remove_row(*old);
        if (labels == nullptr) {
          label = old_label;
        } else {
          labels_.release(old_label);
        }
      }
      index_.insert(id, staged->commit_next(id, label));
      if (ids.kind() == TN_KEYS_INT64 && id.integer >= 0) {
        next_id_ = std::max(next_id_, static_cast<uint64_t>(id.integer) + 1);
      }
    }
  }
  if (on_existing == OnExistingId::kReplace) reclaim_removed();
}

void Gallery::remove(const KeyList& ids) {
  std::vector<Slot> slots = slots_of(ids);
  std::sort(slots.begin(), slots.end());
  slots.erase(std::unique(slots.begin(), slots.end()), slots.end());
  for (const Slot slot : slots) labels_.release(remove_row(slot));
  reclaim_removed();
}

void Gallery::relabel(const KeyList& ids, const KeyList& labels) {
  labels.require_size(ids.size(), "ids");
  const std::vector<Slot> slots = slots_of(ids);
  if (const std::optional<Key> repeated = find_repeated(ids)) {
    fail_input("id ", quote_key(*repeated, ids.kind()), " is given twice; a row has one label");
  }
  LabelTable::References references(labels_, &labels);
  for (size_t index = 0; index < slots.size(); ++index) {
    labels_.release(rows_.exchange_label(slots[index], references.take(index)));
  }
}

LabelCode Gallery::remove_row(Slot slot) noexcept {
  index_.erase(rows_.id(slot));
  return rows_.remove(slot);
}

void Gallery::reclaim_removed() noexcept {
  if (rows_.reclaim_removed()) index_.rebuild();
}

}  // namespace truenear::core

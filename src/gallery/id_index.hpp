#pragma once

#include <atomic>
#include <optional>
#include <vector>

#include "base/process_mutex.hpp"
#include "gallery/row_store.hpp"

namespace truenear::core {

// Finds the live row that has an id. An open-addressed table of slots, which leaves the ids in the
// segments: std::unordered_map would take several times the memory and allocate on insertion, where
// a change must no longer be able to fail. It is built at the first look-up, so a gallery that is
// opened only to be searched never pays for it.
class IdIndex {
 public:
  explicit IdIndex(const RowStore& store) : store_(store) {}

  // Readers may call this at the same time. After reserve() it cannot fail.
  [[nodiscard]] std::optional<Slot> find(const Key& id) const;

  // After this, `extra` insertions cannot fail.
  void reserve(size_t extra);
  [[nodiscard]] bool has_room_for(size_t extra) const {
    return used_ + extra <= cells_.size() / 4 * 3;
  }
  [[nodiscard]] bool is_built() const { return is_built_; }
  // Both do nothing until the table is built.
  void insert(Slot slot) noexcept;
  void erase(Slot slot) noexcept;
  // For when the store's slots have changed.
  void forget() noexcept { is_built_ = false; }

 private:
  void build(size_t extra) const;
  void place(Slot slot) const noexcept;

  const RowStore& store_;
  mutable std::vector<uint64_t> cells_;  // a power of two of them
  mutable size_t used_ = 0;              // erased cells included
  mutable std::atomic<bool> is_built_{false};
  mutable ProcessMutex building_;
};

}  // namespace truenear::core

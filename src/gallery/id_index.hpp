#pragma once

#include <optional>
#include <vector>

#include "gallery/row_store.hpp"

namespace truenear::core {

// Finds the live row that has an id. An open-addressed table of slots, which leaves the ids in the
// segments: std::unordered_map would take several times the memory and allocate on insertion, where
// a change must no longer be able to fail.
class IdIndex {
 public:
  explicit IdIndex(const RowStore& store) : store_(store) {}

  [[nodiscard]] std::optional<Slot> find(const Key& id) const;

  // After this, `extra` insertions cannot fail.
  void reserve(size_t extra);
  // The id must not be in the index.
  void insert(const Key& id, Slot slot) noexcept;
  // The id must be in the index.
  void erase(const Key& id) noexcept;
  // For when the store's slots have changed.
  void rebuild() noexcept;

 private:
  [[nodiscard]] std::optional<size_t> position_of(const Key& id) const;
  void fill() noexcept;

  const RowStore& store_;
  std::vector<uint64_t> cells_;  // a power of two of them
  size_t used_ = 0;              // erased cells included
};

}  // namespace truenear::core

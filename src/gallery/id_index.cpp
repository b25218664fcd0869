#include "gallery/id_index.hpp"

#include <bit>
#include <mutex>

namespace truenear::core {
namespace {

// A cell holds the top bits of the id's hash, which spare most comparisons of ids, over the slot.
constexpr uint64_t kSlotMask = (uint64_t{1} << (Slot::kSegmentBits + Slot::kRowBits)) - 1;
// No segment has the highest number, so these are not slots.
constexpr uint64_t kEmpty = ~uint64_t{0};
constexpr uint64_t kErased = kEmpty - 1;

uint64_t cell_for(uint64_t hash, Slot slot) {
  return (hash & ~kSlotMask) | (uint64_t{slot.segment} << Slot::kRowBits) | slot.row;
}

Slot slot_in(uint64_t cell) {
  return {static_cast<uint32_t>((cell & kSlotMask) >> Slot::kRowBits),
          static_cast<uint32_t>(cell & ((1U << Slot::kRowBits) - 1))};
}

// At most five eighths full, against three quarters at which it is rebuilt.
size_t cells_for(size_t ids) { return std::bit_ceil(ids + ids * 3 / 5 + 8); }

}  // namespace

std::optional<Slot> IdIndex::find(const Key& id) const {
  if (!is_built_) {
    const std::lock_guard guard(building_);
    if (!is_built_) build(0);
  }
  const uint64_t hash = hash_key(id);
  for (uint64_t probe = hash;; ++probe) {
    const uint64_t cell = cells_[probe & (cells_.size() - 1)];
    if (cell == kEmpty) return std::nullopt;
    if (cell != kErased && (cell ^ hash) <= kSlotMask && store_.id(slot_in(cell)) == id) {
      return slot_in(cell);
    }
  }
}

void IdIndex::reserve(size_t extra) {
  if (!is_built_ || !has_room_for(extra)) build(extra);
}

void IdIndex::build(size_t extra) const {
  cells_ = std::vector<uint64_t>(cells_for(store_.live_count() + extra), kEmpty);
  used_ = 0;
  store_.for_each_live([this](Slot slot) { place(slot); });
  is_built_ = true;
}

void IdIndex::place(Slot slot) const noexcept {
  const uint64_t hash = hash_key(store_.id(slot));
  size_t position = hash & (cells_.size() - 1);
  while (cells_[position] < kErased) position = (position + 1) & (cells_.size() - 1);
  if (cells_[position] == kEmpty) ++used_;
  cells_[position] = cell_for(hash, slot);
}

void IdIndex::insert(Slot slot) noexcept {
  if (is_built_) place(slot);
}

void IdIndex::erase(Slot slot) noexcept {
  if (!is_built_) return;
  const uint64_t hash = hash_key(store_.id(slot));
  size_t position = hash & (cells_.size() - 1);
  while (cells_[position] != cell_for(hash, slot)) position = (position + 1) & (cells_.size() - 1);
  cells_[position] = kErased;
}

}  // namespace truenear::core

#include "gallery/id_index.hpp"

#include <algorithm>
#include <bit>
#include <new>

namespace truenear::core {
namespace {

// A cell holds the top bits of the id's hash, which spare most comparisons of ids, over the slot.
constexpr uint64_t kSlotMask = (uint64_t{1} << (Slot::kSegmentBits + Slot::kRowBits)) - 1;
// No segment has the highest number, so these are not slots.
constexpr uint64_t kEmpty = ~uint64_t{0};
constexpr uint64_t kErased = kEmpty - 1;

Slot slot_in(uint64_t cell) {
  return {static_cast<uint32_t>((cell & kSlotMask) >> Slot::kRowBits),
          static_cast<uint32_t>(cell & ((1U << Slot::kRowBits) - 1))};
}

// At most five eighths full, against three quarters at which it is rebuilt.
size_t cells_for(size_t ids) { return std::bit_ceil(ids + ids * 3 / 5 + 8); }

}  // namespace

std::optional<size_t> IdIndex::position_of(const Key& id) const {
  if (cells_.empty()) return std::nullopt;
  const uint64_t hash = hash_key(id);
  for (uint64_t probe = hash;; ++probe) {
    const size_t position = probe & (cells_.size() - 1);
    const uint64_t cell = cells_[position];
    if (cell == kEmpty) return std::nullopt;
    if (cell != kErased && (cell ^ hash) <= kSlotMask && store_.id(slot_in(cell)) == id) {
      return position;
    }
  }
}

std::optional<Slot> IdIndex::find(const Key& id) const {
  const std::optional<size_t> position = position_of(id);
  if (!position) return std::nullopt;
  return slot_in(cells_[*position]);
}

void IdIndex::reserve(size_t extra) {
  if (used_ + extra <= cells_.size() / 4 * 3) return;
  cells_ = std::vector<uint64_t>(cells_for(store_.live_count() + extra));
  fill();
}

void IdIndex::insert(const Key& id, Slot slot) noexcept {
  const uint64_t hash = hash_key(id);
  size_t position = hash & (cells_.size() - 1);
  while (cells_[position] < kErased) position = (position + 1) & (cells_.size() - 1);
  if (cells_[position] == kEmpty) ++used_;
  cells_[position] = (hash & ~kSlotMask) | (uint64_t{slot.segment} << Slot::kRowBits) | slot.row;
}

void IdIndex::erase(const Key& id) noexcept { cells_[*position_of(id)] = kErased; }

void IdIndex::rebuild() noexcept {
  // Shrinking keeps the cost of later rebuilds in step with the rows that are left.
  cells_.resize(std::min(cells_.size(), cells_for(store_.live_count())));
  cells_.shrink_to_fit();
  fill();
}

void IdIndex::fill() noexcept {
  std::fill(cells_.begin(), cells_.end(), kEmpty);
  used_ = 0;
  store_.for_each_live([this](Slot slot) { insert(store_.id(slot), slot); });
}

}  // namespace truenear::core

#include "search/scan_parts.hpp"

#include <algorithm>
#include <cmath>

#include "base/sizes.hpp"
#include "base/thread_pool.hpp"

namespace truenear::core {
namespace {

constexpr size_t kPanelRows = kRowsPerWord / 2;

Scratch<uint64_t> full_mask(size_t size) {
  Scratch<uint64_t> mask(divide_up(size, kRowsPerWord), UINT64_MAX);
  if (size % kRowsPerWord != 0) mask.back() = row_bit(size) - 1;
  return mask;
}

bool is_full(std::span<const uint64_t> mask, size_t size) {
  uint64_t common = UINT64_MAX;
  for (const uint64_t word : mask.first(size / kRowsPerWord)) common &= word;
  return common == UINT64_MAX && (size % kRowsPerWord == 0 || mask.back() == row_bit(size) - 1);
}

// Moves the set bits or the clear ones, whichever are fewer.
Scratch<uint64_t> moved_to(std::span<const uint64_t> mask, std::span<const uint16_t> places) {
  Scratch<uint64_t> moved(mask.size());
  Scratch<uint64_t> clear;
  if (2 * count_set_bits(mask) > places.size()) {
    moved = clear = full_mask(places.size());
    for (size_t word = 0; word < mask.size(); ++word) clear[word] ^= mask[word];
    mask = clear;
  }
  for_each_set_bit(mask,
                   [&](size_t row) { moved[places[row] / kRowsPerWord] ^= row_bit(places[row]); });
  return moved;
}

size_t rows_of_touched_panels(std::span<const uint64_t> mask) {
  size_t panels = 0;
  for (const uint64_t word : mask)
    panels += (static_cast<uint32_t>(word) != 0 ? 1U : 0U) + (word >> kPanelRows != 0 ? 1U : 0U);
  return panels * kPanelRows;
}

// The same where the rows are going to be scattered, which costs more than finding out is worth.
size_t rows_of_panels_likely_touched(std::span<const uint64_t> mask, size_t size) {
  const double share = static_cast<double>(count_set_bits(mask)) / static_cast<double>(size);
  return static_cast<size_t>(
      std::ceil(static_cast<double>(size) * (1 - std::pow(1 - share, kPanelRows))));
}

}  // namespace

ScanParts::ScanParts(const Corpus& corpus, const Eligible& eligible) {
  held_.reserve(corpus.segment_count());
  parts_.reserve(corpus.segment_count() + 1);
  sizes_.reserve(parts_.capacity());
  for (uint32_t index = 0; index < corpus.segment_count(); ++index) {
    const Segment& segment = corpus.segment(index);
    const SegmentCodes& codes = *held_.emplace_back(segment.codes());
    const uint64_t* mask = eligible.mask(index).data();
    const auto sealed_rows = static_cast<uint32_t>(codes.sealed_rows());
    // A callback may search while a file is replayed, before the segment shows its rows.
    if (segment.size() < sealed_rows) continue;
    if (codes.sealed) {
      add({codes.sealed->handle(),
           mask,
           {index, 0},
           codes.sealed->order() != nullptr ? codes.sealed.get() : nullptr},
          sealed_rows);
    }
    if (segment.size() == sealed_rows) continue;
    add({codes.growing.get(), mask + sealed_rows / kRowsPerWord, {index, sealed_rows}},
        segment.size() - sealed_rows);
  }
}

void ScanParts::add(const Part& part, size_t size) {
  const std::span mask(part.mask, divide_up(size, kRowsPerWord));
  size_t rows = size;
  if (!is_full(mask, size)) {
    rows = std::min(size, part.layout != nullptr ? rows_of_panels_likely_touched(mask, size)
                                                 : rows_of_touched_panels(mask));
  }
  parts_.push_back(part);
  sizes_.push_back(size);
  panel_rows_ += rows;
  if (part.layout != nullptr) laid_out_rows_ += rows;
}

void ScanParts::reorder(size_t threads) {
  is_reordered_ = true;
  const auto mask_of = [](const Part& part) {
    return std::span(part.mask, divide_up(part.layout->size(), kRowsPerWord));
  };
  Scratch<Part*> filtered;
  for (Part& part : parts_) {
    if (part.layout == nullptr) continue;
    part.order = part.layout->order();
    if (!is_full(mask_of(part), part.layout->size())) filtered.push_back(&part);
  }
  reordered_masks_.resize(filtered.size());
  parallel_for(filtered.size(), threads, [&](size_t index) {
    Part& part = *filtered[index];
    reordered_masks_[index] = moved_to(mask_of(part), part.layout->places());
    part.mask = reordered_masks_[index].data();
  });
}

const SealedPart* ScanParts::reordered(Slot slot) const {
  const SealedPart* sealed = held_[slot.segment]->sealed.get();
  const bool holds_it = sealed != nullptr && slot.row < sealed->places().size();
  return is_reordered_ && holds_it ? sealed : nullptr;
}

Slot ScanParts::place_of(Slot slot) const {
  const SealedPart* layout = reordered(slot);
  return {slot.segment, layout != nullptr ? layout->places()[slot.row] : slot.row};
}

Slot ScanParts::slot_at(Slot place) const {
  const SealedPart* layout = reordered(place);
  return {place.segment, layout != nullptr ? layout->order()[place.row] : place.row};
}

Slot ScanParts::first_place_after(Slot slot) const {
  return {slot.segment, reordered(slot) != nullptr ? 0 : slot.row};
}

void ScanParts::gather(const Corpus& corpus, const Eligible& eligible, size_t threads) {
  constexpr size_t kRowsPerTask = 256;
  const RowStore& store = corpus.store();
  gathered_slots_ = eligible.slots();
  const size_t count = gathered_slots_.size();
  gathered_rows_ = std::make_unique<ResidentRows>(store.format(), round_up(count, kRowsPerWord));
  parallel_for(divide_up(count, kRowsPerTask), threads, [&](size_t task) {
    const size_t first = task * kRowsPerTask;
    const size_t end = std::min(count, first + kRowsPerTask);
    for (size_t row = first; row < end; ++row) corpus.ask_for(gathered_slots_[row]);
    for (size_t row = first; row < end; ++row)
      gathered_rows_->put(row, corpus.row(gathered_slots_[row]));
  });
  gathered_ =
      store.session().new_segment(gathered_rows_->rows().stored(), gathered_rows_->capacity());
  store.session().append(gathered_.get(), 0, count, threads);
  parts_ = {{.handle = gathered_.get(),
             .mask = reordered_masks_.emplace_back(full_mask(count)).data(),
             .slots = gathered_slots_.data()}};
  sizes_ = {count};
}

}  // namespace truenear::core

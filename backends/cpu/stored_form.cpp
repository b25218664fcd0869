#include "cpu/stored_form.hpp"

#include <bit>
#include <cstring>

#include "base/bits.hpp"
#include "base/vectorised.hpp"

namespace truenear::cpu {
namespace {

template <class Value>
Value read_at(const std::byte* place) {
  Value value;
  std::memcpy(&value, place, sizeof(value));
  return value;
}

// It is one to one in each argument, so a change to any single word changes the checksum.
TRUENEAR_INLINE uint32_t mix(uint32_t state, uint32_t word) {
  const uint32_t product = (state ^ word) * 0x9E3779B1U;
  return product ^ product >> 15U;
}

}  // namespace

void StoredForm::Piece::wipe(std::byte* start) const {
  for (size_t line = 0; line < bytes; line += lanes * sizeof(uint32_t)) {
    core::for_each_bit(mask, [&](uint32_t lane) {
      std::memset(start + line + lane * sizeof(uint32_t), 0, sizeof(uint32_t));
    });
  }
}

std::optional<StoredForm> StoredForm::of(size_t dim, const std::byte* cache) {
  const auto header = read_at<Segment::Header>(cache);
  if (!header.is_possible(dim)) return std::nullopt;
  return StoredForm(dim, header);
}

template <class Visit>
void StoredForm::for_each_run_of_lines(size_t panel, const Visit& visit) const {
  const size_t first = panel / kBandPanels * kBandPanels;
  const size_t band = offsets_.bands + first * stages_.panel_bytes();
  const size_t band_panels = std::min(kBandPanels, panel_count() - first);
  const auto section = [&](size_t at, size_t bytes) {
    visit(band + at * band_panels + (panel - first) * bytes, bytes);
  };
  section(0, sizeof(ScalesAndBiases));
  for (const Stage& stage : std::span(&stages_[0], stages_.size())) {
    section(stage.codes_at, stage.bytes());
    section(stage.tails_at, &stage == &stages_.last() ? sizeof(ErrorsAndNorms) : kStepBytes);
  }
}

template <class Visit>
void StoredForm::for_each_summary(size_t panel, const Visit& visit) const {
  const size_t index = panel / kSummaryLanes;
  visit(offsets_.errors + index * sizeof(LargestErrors), sizeof(LargestErrors));
  if (header_.shape.is_fitted == 0) return;
  visit(offsets_.neighbourhoods + index * sizeof(Neighbourhoods), sizeof(Neighbourhoods));
}

uint32_t StoredForm::lanes_of(const std::byte* cache, size_t panel, const uint64_t* rows) const {
  uint32_t lanes = 0;
  core::for_each_bit(used_lanes(panel), [&](uint32_t lane) {
    size_t row = panel * kPanelRows + lane;
    if (header_.shape.is_fitted != 0)
      row = read_at<uint16_t>(cache + offsets_.order + row * sizeof(uint16_t));
    if (row < row_count())
      lanes |= static_cast<uint32_t>(rows[row / 64] >> (row % 64) & 1U) << lane;
  });
  return lanes;
}

StoredForm::Checksums StoredForm::checksums_of(const std::byte* cache, size_t panel,
                                               core::Isa isa) const {
  auto shared = static_cast<uint32_t>(panel + 1);
  for_each_summary(panel, [&](size_t offset, size_t bytes) {
    for (size_t at = panel % kSummaryLanes * sizeof(float); at < bytes;
         at += kSummaryLanes * sizeof(float))
      shared = mix(shared, read_at<uint32_t>(cache + offset + at));
  });
  return core::vectorised(isa, [&] {
    Checksums sums;
    sums.fill(shared);
    for_each_run_of_lines(panel, [&](size_t offset, size_t bytes) {
      for (size_t line = offset; line < offset + bytes; line += kStepBytes) {
        for (size_t lane = 0; lane < kPanelRows; ++lane)
          sums[lane] = mix(sums[lane], read_at<uint32_t>(cache + line + lane * sizeof(uint32_t)));
      }
    });
    return sums;
  });
}

std::vector<uint32_t> StoredForm::checksums(const std::byte* cache, core::Isa isa) const {
  std::vector<uint32_t> all(panel_count() * kPanelRows);
  for (size_t panel = 0; panel < panel_count(); ++panel)
    std::ranges::copy(checksums_of(cache, panel, isa), &all[panel * kPanelRows]);
  return all;
}

bool StoredForm::is_sound(const std::byte* stored, const uint64_t* removed, core::Isa isa) const {
  for (size_t panel = 0; panel < panel_count(); ++panel) {
    const auto expected = read_at<Checksums>(stored + cache_bytes() + panel * kStepBytes);
    const Checksums found = checksums_of(stored, panel, isa);
    if (found == expected) continue;
    bool passes = true;
    core::for_each_bit(used_lanes(panel) & ~lanes_of(stored, panel, removed),
                       [&](uint32_t lane) { passes = passes && found[lane] == expected[lane]; });
    if (!passes) return false;
  }
  return true;
}

std::vector<StoredForm::Piece> StoredForm::pieces(size_t panel, uint32_t lanes) const {
  std::vector<Piece> all{{cache_bytes() + panel * kStepBytes, kStepBytes, kPanelRows, lanes}};
  for_each_run_of_lines(panel, [&](size_t offset, size_t bytes) {
    all.push_back({offset, bytes, kPanelRows, lanes});
  });
  if (lanes != used_lanes(panel)) return all;
  for_each_summary(panel, [&](size_t offset, size_t bytes) {
    all.push_back({offset, bytes, kSummaryLanes, 1U << panel % kSummaryLanes});
  });
  return all;
}

}  // namespace truenear::cpu

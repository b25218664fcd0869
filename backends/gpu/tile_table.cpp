#include "gpu/tile_table.hpp"

#include <algorithm>
#include <cstring>

namespace truenear::gpu {
namespace {

// Runs have one length, so that a kernel finds its own without a search. Short ones waste turns.
constexpr size_t kRunRows = 8192;
constexpr size_t kMostRuns = size_t{1} << 16;

bool code_alike(const cpu::Basis& one, const cpu::Basis& other) {
  return &one == &other ||
         (!one.is_fitted && !other.is_fitted && one.frame.centre == other.frame.centre);
}

bool is_full(std::span<const uint64_t> mask, size_t row_count) {
  uint64_t common = UINT64_MAX;
  for (const uint64_t bits : mask.first(row_count / 64)) common &= bits;
  return common == UINT64_MAX &&
         (row_count % 64 == 0 || mask.back() == (uint64_t{1} << row_count % 64) - 1);
}

}  // namespace

TileTable::TileTable(Lane& lane, std::span<const tn_block> blocks, size_t first_block,
                     size_t most_bases, size_t basis_words)
    : end_block_(first_block) {
  for (bool is_streamed = false; end_block_ < blocks.size() && !is_streamed; ++end_block_) {
    const tn_block& block = blocks[end_block_];
    const auto& segment = plugin::segment_of<Segment>(block.segment);
    const cpu::Basis& basis = segment.codes().basis();
    const auto known = static_cast<size_t>(
        std::ranges::find_if(bases_, [&](const auto* one) { return code_alike(*one, basis); }) -
        bases_.begin());
    is_streamed = !segment.is_resident();
    if (!runs_.empty() && (is_streamed || known >= most_bases || runs_.size() >= kMostRuns)) break;
    if (known == bases_.size()) bases_.push_back(&basis);

    const Buffer& buffer = segment.bring(lane, block.first_row, block.first_row + block.row_count);
    if (reaches_.empty() || (!buffer.address() && reaches_.back().parts != &buffer))
      reaches_.push_back({&buffer, runs_.size(), 0});
    const uint64_t bytes =
        buffer.address().value_or(0) - reaches_.back().parts->address().value_or(0);
    const auto offset = static_cast<uint64_t>(static_cast<int64_t>(bytes) / 4);
    add_runs(block, {.offset_low = word(offset),
                     .offset_high = word(offset >> 32U),
                     .panel_count = word(segment.codes().panel_count()),
                     .narrow_steps = word(basis.stages.narrow_steps()),
                     .panel_words = word(basis.stages.panel_bytes() / 4),
                     .summaries_at = basis.is_fitted ? word(segment.bands_size() / 4) : 0,
                     .queries_at = word(known * basis_words)});
    reaches_.back().end_run = runs_.size();
  }
}

void TileTable::add_runs(const tn_block& block, Run run) {
  const size_t end_row = block.first_row + block.row_count;
  for (size_t first = block.first_row; first < end_row; first = run.end_row) {
    run.first_row = word(first);
    run.end_row = word(std::min(end_row, first / kTileRows * kTileRows + kRunRows));
    const std::span mask(block.mask + first / 64, core::divide_up(run.end_row - first, 64));
    run.mask_at = is_full(mask, run.end_row - first) ? kNoMask : word(masks_.size());
    if (run.mask_at != kNoMask) {
      masks_.resize(masks_.size() + 2 * mask.size());
      std::memcpy(&masks_[run.mask_at], mask.data(), mask.size_bytes());
    }
    span_ = std::max(span_, core::divide_up(run.end_row, kTileRows) - first / kTileRows);
    runs_.push_back(run);
    blocks_.push_back(word(end_block_));
  }
}

void TileTable::write(uint32_t* words, size_t at) const {
  const size_t masks_at = at + runs_.size() * kWords<Run>;
  std::ranges::transform(runs_, reinterpret_cast<Run*>(words + at), [&](Run run) {
    if (run.mask_at != kNoMask) run.mask_at += word(masks_at);
    return run;
  });
  std::ranges::copy(masks_, words + masks_at);
}

}  // namespace truenear::gpu

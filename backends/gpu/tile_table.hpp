#pragma once

#include <vector>

#include "gpu/segment.hpp"
#include "gpu/words.hpp"

namespace truenear::gpu {

// Some blocks of a scan, as the table through which kernels find their rows.
class TileTable {
 public:
  // The tiles that one launch can reach: all of them, unless the device's buffers have no
  // addresses.
  struct Reach {
    const Buffer* parts;
    size_t first_run;
    size_t end_run;
  };

  // Takes blocks from `first_block` on: one that is streamed, or as many others as have at most
  // `most_bases` between them. The queries are to lie at word 0, `basis_words` for each basis.
  TileTable(Lane& lane, std::span<const tn_block> blocks, size_t first_block, size_t most_bases,
            size_t basis_words);

  [[nodiscard]] size_t end_block() const { return end_block_; }
  [[nodiscard]] const std::vector<const cpu::Basis*>& bases() const { return bases_; }
  [[nodiscard]] const std::vector<Reach>& reaches() const { return reaches_; }
  [[nodiscard]] size_t span() const { return span_; }
  [[nodiscard]] size_t tile_count() const { return runs_.size() * span_; }
  [[nodiscard]] size_t word_count() const { return runs_.size() * kWords<Run> + masks_.size(); }
  void write(uint32_t* words, size_t at) const;

  // Fills in the block and the row for a kernel's number of a row, which must be of some tile.
  void locate(uint32_t number, tn_candidate& candidate) const {
    const uint32_t run_rows = word(span_ * kTileRows);
    const uint32_t run = number / run_rows;
    candidate.block = blocks_[run];
    candidate.row = word(runs_[run].first_row / kTileRows * kTileRows + number % run_rows);
  }

 private:
  void add_runs(const tn_block& block, Run run);

  size_t end_block_;
  size_t span_ = 1;
  std::vector<const cpu::Basis*> bases_;
  std::vector<Reach> reaches_;
  std::vector<Run> runs_;
  std::vector<uint32_t> blocks_;  // of the runs
  std::vector<uint32_t> masks_;
};

}  // namespace truenear::gpu

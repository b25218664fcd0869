#include "codes/row_coder.hpp"

#include <algorithm>
#include <atomic>
#include <vector>

#include "plugin/host_threads.hpp"

namespace truenear::codes {

void RowCoder::encode(const float* rows, size_t count, const Frame& frame, std::byte* panels,
                      size_t first_row, size_t threads) const {
  struct Workspace {
    Encoder encoder;
    std::vector<uint32_t> codes;
  };
  std::vector<Workspace> workspaces;
  workspaces.reserve(threads);
  while (workspaces.size() < threads) {
    workspaces.push_back({Encoder(dim, metric, isa), std::vector<uint32_t>(step_count(dim))});
  }
  // Threads take whole panels, since the rows of one share their cache lines.
  const size_t end_row = first_row + count;
  const size_t rows_per_turn = kPanelRows * (1 + count / (threads * kPanelRows * 8));
  std::atomic<size_t> next_row{first_row / kPanelRows * kPanelRows};
  plugin::parallel_for(*host, threads, threads, [&](size_t worker) {
    auto& [encoder, codes] = workspaces[worker];
    for (size_t start = 0; (start = next_row.fetch_add(rows_per_turn)) < end_row;) {
      const size_t stop = std::min(start + rows_per_turn, end_row);
      for (size_t row = std::max(start, first_row); row < stop; ++row) {
        const RowTerms terms =
            encoder.encode_row(rows + (row - first_row) * dim, frame, codes.data());
        Panel::at(panels, row, dim).store(row % kPanelRows, terms, codes.data(), codes.size());
      }
    }
  });
}

}  // namespace truenear::codes

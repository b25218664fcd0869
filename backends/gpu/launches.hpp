// The argument lists of kernels/interface.cl and kernels/portable.cl.
#pragma once

#include "codes/frame.hpp"
#include "gpu/kernel_set.hpp"

namespace truenear::gpu {

// What the launches of one round of a scan share.
struct ScanRound {
  size_t dim;
  const Buffer& queries;
  size_t query_count;
  const Buffer& exchange;
  size_t thresholds_at;
  size_t results_at;
  size_t capacity;
};

struct ScanRows {
  const Buffer& panels;
  size_t first_panel;
  size_t row_count;
  size_t mask_at;
  size_t row_base;
};

// Segments and rounds are cut so that every size and offset fits.
constexpr uint32_t word(size_t value) { return static_cast<uint32_t>(value); }

inline void launch_scan(const LoadedKernel& kernel, Stream& stream, const ScanRound& round,
                        const ScanRows& rows) {
  kernel.launch(stream, rows.row_count, round.query_count,
                {&rows.panels, word(rows.first_panel), word(rows.row_count),
                 word(codes::step_count(round.dim)), &round.queries, word(round.query_count),
                 &round.exchange, word(rows.mask_at), word(round.thresholds_at),
                 word(round.results_at), word(round.capacity), word(rows.row_base)});
}

inline void launch_multiply(const LoadedKernel& kernel, Stream& stream, const Gemm& gemm) {
  kernel.launch(stream, gemm.row_count, gemm.query_count,
                {&gemm.rows, word(gemm.first_row), word(gemm.row_count), word(gemm.dim),
                 &gemm.queries, word(gemm.query_count), &gemm.products});
}

}  // namespace truenear::gpu

// The scan for few queries, which memory bounds. A warp takes one panel. Each quarter of it reads
// four of every 16 steps, and each lane four neighbouring rows of those, so that rows and queries
// both arrive in 128-bit loads and every load takes whole cache lines.

#define TN_WARP 32U
#define TN_STREAM_THREADS 128U
// Four groups on each multiprocessor hold 65,536 rows on an H100, with registers for every load.
#define TN_STREAM_BOUNDS TN_STREAM_THREADS, 4
#define TN_STREAM_QUERIES 4U
// Two blocks of 16 steps keep 4 KB in flight for each warp, and 8 MB for 65,536 rows: about four
// times an H100's bandwidth times its latency.
#define TN_STREAM_BLOCKS 2U

TN_FUNCTION tn_u32 tn_least(tn_u32 left, tn_u32 right) { return left < right ? left : right; }

// tn_margin for terms that are in registers already.
TN_FUNCTION float tn_held_margin(int product, tn_u32 scale, tn_u32 error, tn_u32 norm, tn_u32 bias,
                                 uint4 query) {
  return (float)product * tn_float_of(scale) * tn_float_of(query.x) +
         tn_float_of(query.y) * tn_float_of(error) + tn_float_of(query.z) * tn_float_of(norm) +
         tn_float_of(query.w) * tn_float_of(bias);
}

// A bit for each eligible row of one of the launch's panels, or of a panel past them.
TN_FUNCTION tn_u32 tn_eligible_rows(const tn_u32* exchange, tn_u32 mask_at, tn_u32 panel,
                                    tn_u32 row_count) {
  if (panel * TN_PANEL_ROWS >= row_count) return 0U;
  const tn_u32 rows = tn_least(row_count - panel * TN_PANEL_ROWS, TN_PANEL_ROWS);
  const tn_u32 present = ~0U >> (TN_PANEL_ROWS - rows);
  return mask_at == TN_NO_MASK ? present : present & exchange[mask_at + panel];
}

TN_FUNCTION uint4 tn_load_four(const tn_u32* words) { return __ldg((const uint4*)words); }

TN_FUNCTION void tn_add_step(int (&sums)[4], uint4 rows, tn_u32 query) {
  sums[0] = tn_dot4(rows.x ^ TN_SIGN_BITS, query, sums[0]);
  sums[1] = tn_dot4(rows.y ^ TN_SIGN_BITS, query, sums[1]);
  sums[2] = tn_dot4(rows.z ^ TN_SIGN_BITS, query, sums[2]);
  sums[3] = tn_dot4(rows.w ^ TN_SIGN_BITS, query, sums[3]);
}

// Adds this lane's share of `kBlocks` blocks of 16 steps. A step past the last one rereads the last
// one, and meets the zeros that pad the query.
template <tn_u32 kBlocks, tn_u32 kQueries>
TN_FUNCTION void tn_add_blocks(int (&sums)[kQueries][4], const tn_u32* codes, const tn_u32* query,
                               tn_u32 own_step, tn_u32 steps) {
  uint4 rows[kBlocks][4];
#pragma unroll
  for (tn_u32 block = 0; block < kBlocks; ++block) {
#pragma unroll
    for (tn_u32 part = 0; part < 4U; ++part) {
      const tn_u32 step = tn_least(own_step + block * TN_STEP_MULTIPLE + part, TN_STEPS - 1U);
      rows[block][part] = tn_load_four(codes + step * TN_PANEL_ROWS);
    }
  }
#pragma unroll
  for (tn_u32 block = 0; block < kBlocks; ++block) {
#pragma unroll
    for (tn_u32 index = 0; index < kQueries; ++index) {
      const uint4 words = tn_load_four(query + index * TN_QUERY_WORDS + TN_QUERY_TERMS + own_step +
                                       block * TN_STEP_MULTIPLE);
      tn_add_step(sums[index], rows[block][0], words.x);
      tn_add_step(sums[index], rows[block][1], words.y);
      tn_add_step(sums[index], rows[block][2], words.z);
      tn_add_step(sums[index], rows[block][3], words.w);
    }
  }
}

// Sums over the warp's quarters, leaving quarter i with the total of sums[i].
TN_FUNCTION int tn_fold_quarters(const int (&sums)[4], tn_u32 quarter) {
  const bool is_upper = quarter >= 2U;
  const bool is_odd = quarter % 2U == 1U;
  const int even =
      (is_upper ? sums[2] : sums[0]) + __shfl_xor_sync(~0U, is_upper ? sums[0] : sums[2], 16);
  const int odd =
      (is_upper ? sums[3] : sums[1]) + __shfl_xor_sync(~0U, is_upper ? sums[1] : sums[3], 16);
  return (is_odd ? odd : even) + __shfl_xor_sync(~0U, is_odd ? even : odd, 8);
}

template <tn_u32 kQueries>
TN_FUNCTION void tn_stream_panel(TN_SCAN_PARAMETERS, tn_u32 panel, tn_u32 first_query) {
  const tn_u32 eligible = tn_eligible_rows(exchange, mask_at, panel, row_count);
  if (eligible == 0U) return;
  const tn_u32 quarter = TN_THREAD % TN_WARP / 8U;
  const tn_u32 first_row = TN_THREAD % 8U * 4U;
  const tn_u32 row = first_row + quarter;
  const tn_u32* terms = panels + (first_panel + panel) * TN_PANEL_WORDS;
  const tn_u32* codes = terms + TN_PANEL_TERMS + first_row;
  const tn_u32* query = queries + first_query * TN_QUERY_WORDS;
  // Asked for first, so that the launch does not end on one more trip to memory.
  const tn_u32 scale = terms[row];
  const tn_u32 error = terms[row + TN_PANEL_ROWS];
  const tn_u32 norm = terms[row + 2U * TN_PANEL_ROWS];
  const tn_u32 bias = terms[row + 3U * TN_PANEL_ROWS];
  float thresholds[kQueries];
#pragma unroll
  for (tn_u32 index = 0; index < kQueries; ++index) {
    thresholds[index] = tn_float_of(exchange[thresholds_at + first_query + index]);
  }

  int sums[kQueries][4] = {};
  tn_u32 step = 0;
#pragma unroll 1
  for (; step + (TN_STREAM_BLOCKS - 1U) * TN_STEP_MULTIPLE < TN_STEPS;
       step += TN_STREAM_BLOCKS * TN_STEP_MULTIPLE) {
    tn_add_blocks<TN_STREAM_BLOCKS>(sums, codes, query, step + 4U * quarter, steps);
  }
#pragma unroll 1
  for (; step < TN_STEPS; step += TN_STEP_MULTIPLE) {
    tn_add_blocks<1U>(sums, codes, query, step + 4U * quarter, steps);
  }

  float margins[kQueries];
#pragma unroll
  for (tn_u32 index = 0; index < kQueries; ++index) {
    margins[index] = tn_held_margin(tn_fold_quarters(sums[index], quarter), scale, error, norm,
                                    bias, tn_load_four(query + index * TN_QUERY_WORDS));
  }
#pragma unroll
  for (tn_u32 index = 0; index < kQueries; ++index) {
    if (margins[index] >= thresholds[index] && (eligible >> row & 1U) != 0U) {
      tn_emit(exchange + results_at, capacity, margins[index], first_query + index,
              row_base + panel * TN_PANEL_ROWS + row);
    }
  }
}

TN_KERNEL(TN_STREAM_BOUNDS) tn_scan_stream(TN_SCAN_PARAMETERS) {
  const tn_u32 query_tiles = (query_count + TN_STREAM_QUERIES - 1U) / TN_STREAM_QUERIES;
  const tn_u32 first_query = TN_GROUP % query_tiles * TN_STREAM_QUERIES;
  const tn_u32 panel = TN_GROUP / query_tiles * (TN_STREAM_THREADS / TN_WARP) + TN_THREAD / TN_WARP;
#define TN_STREAM(count)                                                                        \
  tn_stream_panel<count>(panels, first_panel, row_count, steps, queries, query_count, exchange, \
                         mask_at, thresholds_at, results_at, capacity, row_base, panel,         \
                         first_query)
  switch (query_count - first_query) {
    case 1U:
      return TN_STREAM(1U);
    case 2U:
      return TN_STREAM(2U);
    case 3U:
      return TN_STREAM(3U);
    default:
      return TN_STREAM(TN_STREAM_QUERIES);
  }
#undef TN_STREAM
}

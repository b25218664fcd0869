// The scan for many queries, on int8 tensor cores; it follows stream.cu and shares its helpers.
//
// A group takes 128 rows by 128 queries, and each of its four warps 64 by 64. Rows are the unsigned
// left operand of m16n8k32 and queries the signed right one, so panels are used as they are stored:
// each sum starts at -128 times the sum of the query's codes. Lines i and i + 8 of the left operand
// are rows 2i and 2i + 1, so that 64-bit loads put them straight into the instruction's registers.
//
// Three stages of 16 steps pass through shared memory. The terms follow as one more stage.

#define TN_TENSOR_THREADS 128U
// With two groups on a multiprocessor, one multiplies while the other starts or tests its sums.
#define TN_TENSOR_BOUNDS TN_TENSOR_THREADS, 2

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800

// Never launched: the function table asks for compute capability 8.0.
TN_KERNEL(TN_TENSOR_THREADS) tn_scan_tensor(TN_SCAN_PARAMETERS) {}

#else

// An emulator supplies its own of these.
#ifndef TN_EMULATED

TN_FUNCTION tn_u32 tn_shared_address(const uint4* place) {
  return (tn_u32)__cvta_generic_to_shared(place);
}

TN_FUNCTION void tn_copy_async(uint4* to, const tn_u32* from) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(tn_shared_address(to)),
               "l"(__cvta_generic_to_global(from))
               : "memory");
}

TN_FUNCTION void tn_commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

template <int kPending>
TN_FUNCTION void tn_await_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(kPending) : "memory");
}

TN_FUNCTION void tn_load_pair(tn_u32* words, const uint4* piece, tn_u32 half) {
  const uint2 pair = ((const uint2*)piece)[half];
  words[0] = pair.x;
  words[1] = pair.y;
}

TN_FUNCTION void tn_load_matrices(tn_u32 (&words)[4], const uint4* line) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
               : "r"(tn_shared_address(line))
               : "memory");
}

TN_FUNCTION void tn_multiply_add(int (&sums)[4], const tn_u32 (&left)[4], tn_u32 right_low,
                                 tn_u32 right_high) {
  asm volatile(
      "mma.sync.aligned.m16n8k32.row.col.s32.u8.s8.s32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
      : "r"(left[0]), "r"(left[1]), "r"(left[2]), "r"(left[3]), "r"(right_low), "r"(right_high));
}

#endif

#define TN_TILE_PANELS 4U
#define TN_TILE_QUERIES 128U
#define TN_WARP_PANELS 2U
#define TN_WARP_QUERIES 64U
#define TN_LANE_ROWS 8U
#define TN_LANE_QUERIES 16U
#define TN_STAGES 3U

// Shared memory is counted in pieces of 16 bytes; eight of them span its banks.
struct tn_stage {
  uint4 rows[TN_TILE_PANELS][TN_STEP_MULTIPLE * 8U];
  uint4 queries[TN_TILE_QUERIES * 4U];
};

// Half a warp reads two pieces from each of four steps; this spreads those over all banks.
TN_FUNCTION tn_u32 tn_row_place(tn_u32 step, tn_u32 piece) {
  return step * 8U + (piece ^ (step % 4U * 2U));
}

// Likewise for one piece from each of eight queries.
TN_FUNCTION tn_u32 tn_query_place(tn_u32 query, tn_u32 piece) {
  return query * 4U + (piece ^ (query / 2U % 4U));
}

// Where a thread copies from. Past the last panel or query it rereads that one, whose results are
// then dropped; past the last step likewise, where the queries hold zeros.
struct tn_sources {
  const tn_u32* row_codes[4];
  const tn_u32* query_codes[4];
  const tn_u32* row_terms;
  const tn_u32* query_terms;
};

// The terms' stage holds each panel's terms in its first 32 pieces, and query i's in piece i. A
// group of copies is committed even when nothing is left, so that waiting can count groups.
TN_FUNCTION void tn_fetch(tn_stage& stage, const tn_sources& sources, tn_u32 first_step,
                          tn_u32 steps) {
  if (first_step < TN_STEPS) {
    const tn_u32 step = tn_least(first_step + TN_THREAD / 8U, TN_STEPS - 1U);
    const tn_u32 row_place = tn_row_place(TN_THREAD / 8U, TN_THREAD % 8U);
    uint4* query_piece = stage.queries + tn_query_place(TN_THREAD / 4U, TN_THREAD % 4U);
#pragma unroll
    for (tn_u32 part = 0; part < 4U; ++part) {
      tn_copy_async(stage.rows[part] + row_place, sources.row_codes[part] + step * TN_PANEL_ROWS);
      tn_copy_async(query_piece + part * TN_TENSOR_THREADS, sources.query_codes[part] + first_step);
    }
  } else if (first_step < TN_STEPS + TN_STEP_MULTIPLE) {
    tn_copy_async(&stage.rows[TN_THREAD / TN_WARP][TN_THREAD % TN_WARP], sources.row_terms);
    tn_copy_async(&stage.queries[TN_THREAD], sources.query_terms);
  }
  tn_commit_copies();
}

// A lane's rows and queries, counted from its warp's first.
TN_FUNCTION tn_u32 tn_own_row(tn_u32 row) {
  return row / 2U * 16U + row % 2U + TN_THREAD % TN_WARP / 4U * 2U;
}
TN_FUNCTION tn_u32 tn_own_query(tn_u32 query) {
  return query / 2U * 8U + query % 2U + TN_THREAD % 4U * 2U;
}

// One instruction's result is two of a lane's rows by two of its queries.
typedef int tn_sums[TN_LANE_ROWS / 2U][TN_LANE_QUERIES / 2U][4];

TN_FUNCTION int& tn_sum(tn_sums& sums, tn_u32 row, tn_u32 query) {
  return sums[row / 2U][query / 2U][row % 2U * 2U + query % 2U];
}

TN_FUNCTION void tn_add_stage(tn_sums& sums, const tn_stage& stage, tn_u32 warp_panel,
                              tn_u32 warp_query) {
  const tn_u32 lane = TN_THREAD % TN_WARP;
#pragma unroll
  for (tn_u32 step = 0; step < TN_STEP_MULTIPLE; step += 8U) {
    tn_u32 left[TN_LANE_ROWS / 2U][4];
#pragma unroll
    for (tn_u32 pair = 0; pair < TN_LANE_ROWS / 2U; ++pair) {
      const uint4* piece =
          stage.rows[warp_panel + pair / 2U] + tn_row_place(lane % 4U, pair % 2U * 4U + lane / 8U);
      tn_load_pair(left[pair], piece + step * 8U, lane / 4U % 2U);
      tn_load_pair(left[pair] + 2, piece + (step + 4U) * 8U, lane / 4U % 2U);
    }
    const uint4* line = stage.queries + warp_query * 4U +
                        tn_query_place(lane / 16U * 8U + lane % 8U, step / 4U + lane / 8U % 2U);
#pragma unroll
    for (tn_u32 sixteen = 0; sixteen < TN_WARP_QUERIES / 16U; ++sixteen) {
      tn_u32 right[4];
      tn_load_matrices(right, line + sixteen * 16U * 4U);
#pragma unroll
      for (tn_u32 pair = 0; pair < TN_LANE_ROWS / 2U; ++pair) {
        tn_multiply_add(sums[pair][2U * sixteen], left[pair], right[0], right[1]);
        tn_multiply_add(sums[pair][2U * sixteen + 1U], left[pair], right[2], right[3]);
      }
    }
  }
}

// Reports those of a lane's rows that are eligible and reach the threshold. Nearly always none
// does, which one comparison shows; the rest is a loop, to keep the rare code small.
TN_FUNCTION void tn_emit_own(const float (&margins)[TN_LANE_ROWS], float threshold, tn_u32 eligible,
                             tn_u32* results, tn_u32 capacity, tn_u32 query, tn_u32 warp_row) {
  float best = margins[0];
#pragma unroll
  for (tn_u32 row = 1; row < TN_LANE_ROWS; ++row) best = fmaxf(best, margins[row]);
  if (!(best >= threshold)) return;
  tn_u32 hits = 0;
#pragma unroll
  for (tn_u32 row = 0; row < TN_LANE_ROWS; ++row)
    hits |= margins[row] >= threshold ? 1U << row : 0U;
  for (hits &= eligible; hits != 0U; hits &= hits - 1U) {
    const tn_u32 hit = (tn_u32)__ffs((int)hits) - 1U;
    // Indexing by a variable would move the margins from registers to memory.
    float margin = margins[0];
#pragma unroll
    for (tn_u32 row = 1; row < TN_LANE_ROWS; ++row) margin = row == hit ? margins[row] : margin;
    tn_emit(results, capacity, margin, query, warp_row + tn_own_row(hit));
  }
}

TN_KERNEL(TN_TENSOR_BOUNDS) tn_scan_tensor(TN_SCAN_PARAMETERS) {
  TN_SHARED tn_stage stages[TN_STAGES];
  const tn_u32 query_tiles = (query_count + TN_TILE_QUERIES - 1U) / TN_TILE_QUERIES;
  const tn_u32 tile_query = TN_GROUP % query_tiles * TN_TILE_QUERIES;
  const tn_u32 tile_panel = TN_GROUP / query_tiles * TN_TILE_PANELS;
  const tn_u32 warp = TN_THREAD / TN_WARP;
  const tn_u32 warp_panel = warp % 2U * TN_WARP_PANELS;
  const tn_u32 warp_query = warp / 2U * TN_WARP_QUERIES;
  const tn_u32 warp_row = (tile_panel + warp_panel) * TN_PANEL_ROWS;
  const bool has_work = tile_query + warp_query < query_count && warp_row < row_count;
  const auto panel_at = [=](tn_u32 panel) {
    const tn_u32 last = (row_count - 1U) / TN_PANEL_ROWS;
    return panels + (first_panel + tn_least(tile_panel + panel, last)) * TN_PANEL_WORDS;
  };
  const auto query_at = [=](tn_u32 query) {
    return queries + tn_least(tile_query + query, query_count - 1U) * TN_QUERY_WORDS;
  };

  tn_sources sources;
#pragma unroll
  for (tn_u32 part = 0; part < 4U; ++part) {
    sources.row_codes[part] = panel_at(part) + (TN_PANEL_TERMS + TN_THREAD % 8U * 4U);
    sources.query_codes[part] =
        query_at(part * TN_WARP + TN_THREAD / 4U) + (TN_QUERY_TERMS + TN_THREAD % 4U * 4U);
  }
  sources.row_terms = panel_at(warp) + TN_THREAD % TN_WARP * 4U;
  sources.query_terms = query_at(TN_THREAD);
#pragma unroll
  for (tn_u32 ahead = 0; ahead < TN_STAGES - 1U; ++ahead) {
    tn_fetch(stages[ahead], sources, ahead * TN_STEP_MULTIPLE, steps);
  }

  // No margin reaches the NaN that stands for a query past the last.
  const tn_u32 threshold_bits = tile_query + TN_THREAD < query_count
                                    ? exchange[thresholds_at + tile_query + TN_THREAD]
                                    : 0x7FC00000U;
  tn_u32 eligible = 0;
#pragma unroll
  for (tn_u32 row = 0; row < TN_LANE_ROWS; row += 2U) {
    const tn_u32 panel = tile_panel + warp_panel + row / 4U;
    const tn_u32 rows = tn_eligible_rows(exchange, mask_at, panel, row_count);
    eligible |= (rows >> (tn_own_row(row) % TN_PANEL_ROWS) & 3U) << row;
  }
  tn_sums sums;
#pragma unroll
  for (tn_u32 query = 0; query < TN_LANE_QUERIES; ++query) {
    const int code_sum = (int)query_at(warp_query + tn_own_query(query))[4];
#pragma unroll
    for (tn_u32 row = 0; row < TN_LANE_ROWS; ++row) tn_sum(sums, row, query) = -128 * code_sum;
  }

  tn_u32 current = 0;
  tn_u32 vacant = TN_STAGES - 1U;
#pragma unroll 1
  for (tn_u32 step = 0; step < TN_STEPS; step += TN_STEP_MULTIPLE) {
    tn_await_copies<TN_STAGES - 2U>();
    // Past this, the current stage is whole and no warp still reads the vacant one.
    TN_BARRIER();
    tn_fetch(stages[vacant], sources, step + (TN_STAGES - 1U) * TN_STEP_MULTIPLE, steps);
    if (has_work) tn_add_stage(sums, stages[current], warp_panel, warp_query);
    vacant = current;
    current = current == TN_STAGES - 1U ? 0U : current + 1U;
  }
  tn_stage& terms = stages[current];
  tn_u32* thresholds = (tn_u32*)(terms.queries + TN_TILE_QUERIES);
  thresholds[TN_THREAD] = threshold_bits;
  tn_await_copies<0>();
  TN_BARRIER();
  if (!has_work) return;

  tn_u32 row_terms[4][TN_LANE_ROWS];
#pragma unroll
  for (tn_u32 row = 0; row < TN_LANE_ROWS; row += 2U) {
    const tn_u32 word = tn_own_row(row) % TN_PANEL_ROWS;
#pragma unroll
    for (tn_u32 term = 0; term < 4U; ++term) {
      tn_load_pair(row_terms[term] + row, terms.rows[warp_panel + row / 4U] + term * 8U + word / 4U,
                   word / 2U % 2U);
    }
  }
#pragma unroll
  for (tn_u32 query = 0; query < TN_LANE_QUERIES; ++query) {
    const tn_u32 place = warp_query + tn_own_query(query);
    const uint4 query_terms = terms.queries[place];
    float margins[TN_LANE_ROWS];
#pragma unroll
    for (tn_u32 row = 0; row < TN_LANE_ROWS; ++row) {
      margins[row] = tn_held_margin(tn_sum(sums, row, query), row_terms[0][row], row_terms[1][row],
                                    row_terms[2][row], row_terms[3][row], query_terms);
    }
    tn_emit_own(margins, tn_float_of(thresholds[place]), eligible, exchange + results_at, capacity,
                tile_query + place, row_base + warp_row);
  }
}

#endif

// The scan for many queries, on int8 tensor cores; it follows stream.cu and shares its helpers.
//
// A group takes 128 rows by 128 queries, and each of its four warps 64 by 64. Queries are the
// signed left operand of m16n8k32 and rows the unsigned right one, so panels are used as they are
// stored: each sum starts at -128 times the sum of the query's codes. Column c of a panel's
// instruction j is its row 4c + j, so that one 128-bit load feeds four instructions.
//
// Three stages of 16 steps pass through shared memory. The terms follow as one more stage.

#define TN_TENSOR_THREADS 128U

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

TN_FUNCTION void tn_load_shared(tn_u32 (&words)[4], const uint4* from) {
  const uint4 loaded = *from;
  words[0] = loaded.x;
  words[1] = loaded.y;
  words[2] = loaded.z;
  words[3] = loaded.w;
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
      "mma.sync.aligned.m16n8k32.row.col.s32.s8.u8.s32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
      : "r"(left[0]), "r"(left[1]), "r"(left[2]), "r"(left[3]), "r"(right_low), "r"(right_high));
}

#endif

#define TN_TILE_PANELS 4U
#define TN_TILE_QUERIES 128U
#define TN_WARP_PANELS 2U
#define TN_WARP_FRAGMENTS 4U  // of 16 queries each
#define TN_STAGES 3U

// Shared memory is counted in pieces of 16 bytes; eight of them span its banks.
struct tn_stage {
  uint4 rows[TN_TILE_PANELS][TN_STEP_MULTIPLE * 8U];
  uint4 queries[TN_TILE_QUERIES * 4U];
};

// Eight lanes read two pieces from each of four steps; this spreads those over all banks.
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
  const tn_u32* panels[TN_TILE_PANELS];
  const tn_u32* queries[TN_TILE_QUERIES / TN_WARP];
};

TN_FUNCTION void tn_fetch_codes(tn_stage& stage, const tn_sources& sources, tn_u32 first_step,
                                tn_u32 steps) {
  const tn_u32 step = tn_least(first_step + TN_THREAD / 8U, TN_STEPS - 1U);
#pragma unroll
  for (tn_u32 part = 0; part < 4U; ++part) {
    tn_copy_async(&stage.rows[part][tn_row_place(TN_THREAD / 8U, TN_THREAD % 8U)],
                  sources.panels[part] + TN_PANEL_TERMS + step * TN_PANEL_ROWS);
    tn_copy_async(&stage.queries[tn_query_place(part * TN_WARP + TN_THREAD / 4U, TN_THREAD % 4U)],
                  sources.queries[part] + TN_QUERY_TERMS + first_step);
  }
}

// Leaves each panel's terms in its first 32 pieces, and query i's in piece i.
TN_FUNCTION void tn_fetch_terms(tn_stage& stage, const tn_sources& sources) {
#pragma unroll
  for (tn_u32 part = 0; part < 4U; ++part) {
    if (TN_THREAD < TN_PANEL_TERMS / 4U) {
      tn_copy_async(&stage.rows[part][TN_THREAD],
                    sources.panels[part] + TN_THREAD / 8U * TN_PANEL_ROWS);
    }
    if (TN_THREAD % 4U == 0U) {
      tn_copy_async(&stage.queries[part * TN_WARP + TN_THREAD / 4U], sources.queries[part]);
    }
  }
}

// Commits a group even when nothing is left, so that waiting can count groups.
TN_FUNCTION void tn_fetch(tn_stage& stage, const tn_sources& sources, tn_u32 first_step,
                          tn_u32 steps) {
  if (first_step < TN_STEPS) {
    tn_fetch_codes(stage, sources, first_step, steps);
  } else if (first_step < TN_STEPS + TN_STEP_MULTIPLE) {
    tn_fetch_terms(stage, sources);
  }
  tn_commit_copies();
}

// In a lane, sums[f][p][j][2h + e] belongs to the warp's query 16f + 8h + lane / 4, and to row
// 8 (lane % 4) + 4e + j of the warp's panel p.
typedef int tn_sums[TN_WARP_FRAGMENTS][TN_WARP_PANELS][4][4];

TN_FUNCTION void tn_add_stage(tn_sums& sums, const tn_stage& stage, tn_u32 warp_panel,
                              tn_u32 warp_query) {
  const tn_u32 lane = TN_THREAD % TN_WARP;
#pragma unroll
  for (tn_u32 step = 0; step < TN_STEP_MULTIPLE; step += 8U) {
    tn_u32 low[TN_WARP_PANELS][4];
    tn_u32 high[TN_WARP_PANELS][4];
#pragma unroll
    for (tn_u32 panel = 0; panel < TN_WARP_PANELS; ++panel) {
      const uint4* own = stage.rows[warp_panel + panel] + tn_row_place(lane % 4U, lane / 4U);
      tn_load_shared(low[panel], own + step * 8U);
      tn_load_shared(high[panel], own + (step + 4U) * 8U);
    }
    const uint4* line =
        stage.queries + warp_query * 4U + tn_query_place(lane % 16U, step / 4U + lane / 16U);
#pragma unroll
    for (tn_u32 fragment = 0; fragment < TN_WARP_FRAGMENTS; ++fragment) {
      tn_u32 left[4];
      tn_load_matrices(left, line + fragment * 16U * 4U);
#pragma unroll
      for (tn_u32 panel = 0; panel < TN_WARP_PANELS; ++panel) {
#pragma unroll
        for (tn_u32 part = 0; part < 4U; ++part) {
          tn_multiply_add(sums[fragment][panel][part], left, low[panel][part], high[panel][part]);
        }
      }
    }
  }
}

// Reports those of eight neighbouring rows that are eligible and reach the threshold. Nearly always
// none does, which one comparison shows; the rest is a loop, to keep the rare code small.
TN_FUNCTION void tn_emit_eight(const float (&margins)[8], float threshold, tn_u32 eligible,
                               tn_u32* results, tn_u32 capacity, tn_u32 query, tn_u32 first_row) {
  float best = margins[0];
#pragma unroll
  for (tn_u32 row = 1; row < 8U; ++row) best = fmaxf(best, margins[row]);
  if (!(best >= threshold)) return;
  tn_u32 hits = 0;
#pragma unroll
  for (tn_u32 row = 0; row < 8U; ++row) hits |= margins[row] >= threshold ? 1U << row : 0U;
  for (hits &= eligible; hits != 0U; hits &= hits - 1U) {
    const tn_u32 hit = (tn_u32)__ffs((int)hits) - 1U;
    // Indexing by a variable would move the margins from registers to memory.
    float margin = margins[0];
#pragma unroll
    for (tn_u32 row = 1; row < 8U; ++row) margin = row == hit ? margins[row] : margin;
    tn_emit(results, capacity, margin, query, first_row + hit);
  }
}

TN_KERNEL(TN_TENSOR_THREADS) tn_scan_tensor(TN_SCAN_PARAMETERS) {
  TN_SHARED tn_stage stages[TN_STAGES];
  const tn_u32 query_tiles = (query_count + TN_TILE_QUERIES - 1U) / TN_TILE_QUERIES;
  const tn_u32 tile_query = TN_GROUP % query_tiles * TN_TILE_QUERIES;
  const tn_u32 tile_panel = TN_GROUP / query_tiles * TN_TILE_PANELS;
  const tn_u32 lane = TN_THREAD % TN_WARP;
  const tn_u32 warp_panel = TN_THREAD / TN_WARP % 2U * TN_WARP_PANELS;
  const tn_u32 warp_query = TN_THREAD / TN_WARP / 2U * TN_WARP_FRAGMENTS * 16U;
  const tn_u32 own_query = tile_query + warp_query + lane / 4U;
  const bool has_work = tile_query + warp_query < query_count &&
                        (tile_panel + warp_panel) * TN_PANEL_ROWS < row_count;

  tn_sources sources;
#pragma unroll
  for (tn_u32 part = 0; part < 4U; ++part) {
    const tn_u32 panel = tn_least(tile_panel + part, (row_count - 1U) / TN_PANEL_ROWS);
    const tn_u32 query = tn_least(tile_query + part * TN_WARP + TN_THREAD / 4U, query_count - 1U);
    sources.panels[part] = panels + ((first_panel + panel) * TN_PANEL_WORDS + TN_THREAD % 8U * 4U);
    sources.queries[part] = queries + (query * TN_QUERY_WORDS + TN_THREAD % 4U * 4U);
  }
#pragma unroll
  for (tn_u32 ahead = 0; ahead < TN_STAGES - 1U; ++ahead) {
    tn_fetch(stages[ahead], sources, ahead * TN_STEP_MULTIPLE, steps);
  }

  tn_sums sums;
  float thresholds[2U * TN_WARP_FRAGMENTS];
#pragma unroll
  for (tn_u32 index = 0; index < 2U * TN_WARP_FRAGMENTS; ++index) {
    const tn_u32 query = tn_least(own_query + 8U * index, query_count - 1U);
    const int start = -128 * (int)queries[query * TN_QUERY_WORDS + 4U];
    // Nothing reaches a NaN.
    thresholds[index] = tn_float_of(
        own_query + 8U * index < query_count ? exchange[thresholds_at + query] : 0x7FC00000U);
#pragma unroll
    for (tn_u32 row = 0; row < 8U * TN_WARP_PANELS; ++row) {
      sums[index / 2U][row / 8U][row % 4U][index % 2U * 2U + row / 4U % 2U] = start;
    }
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
  tn_await_copies<0>();
  TN_BARRIER();
  if (!has_work) return;

#pragma unroll
  for (tn_u32 part = 0; part < TN_WARP_PANELS; ++part) {
    const tn_u32 panel = tile_panel + warp_panel + part;
    const tn_u32 own_row = lane % 4U * 8U;
    const tn_u32 eligible = tn_eligible_rows(exchange, mask_at, panel, row_count) >> own_row;
    tn_u32 terms[4][2][4];
#pragma unroll
    for (tn_u32 piece = 0; piece < 8U; ++piece) {
      tn_load_shared(
          terms[piece / 2U][piece % 2U],
          stages[current].rows[warp_panel + part] + piece / 2U * 8U + own_row / 4U + piece % 2U);
    }
#pragma unroll
    for (tn_u32 index = 0; index < 2U * TN_WARP_FRAGMENTS; ++index) {
      const uint4 query = stages[current].queries[warp_query + 8U * index + lane / 4U];
      float margins[8];
#pragma unroll
      for (tn_u32 row = 0; row < 8U; ++row) {
        const tn_u32 half = row / 4U;
        const tn_u32 word = row % 4U;
        margins[row] = tn_held_margin(sums[index / 2U][part][word][index % 2U * 2U + half],
                                      terms[0][half][word], terms[1][half][word],
                                      terms[2][half][word], terms[3][half][word], query);
      }
      tn_emit_eight(margins, thresholds[index], eligible, exchange + results_at, capacity,
                    own_query + 8U * index, row_base + panel * TN_PANEL_ROWS + own_row);
    }
  }
}

#endif

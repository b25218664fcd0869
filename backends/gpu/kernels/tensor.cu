// The scan for many queries, on int8 tensor cores; it follows stream.cu and shares its helpers.
//
// A group takes 128 rows by 128 queries, and each of its four warps 64 by 64. Rows are the unsigned
// left operand of m16n8k32 and queries the signed right one, so panels are used as they are stored:
// the query's start then takes the rows' offset of 128 out of each sum. Lines i and i + 8 of the
// left operand are rows 2i and 2i + 1, so that 64-bit loads put them straight into the
// instruction's registers.
//
// Laps pass through three shelves of shared memory, and the terms follow them. Every lap is read:
// among so many queries, one nearly always wants it.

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

#define TN_TILE_QUERIES 128U
#define TN_WARP_PANELS 2U
#define TN_WARP_QUERIES 64U
#define TN_LANE_ROWS 8U
#define TN_LANE_QUERIES 16U
#define TN_SHELVES 3U

// Shared memory is counted in pieces of 16 bytes; eight of them span its banks.
struct tn_shelf {
  uint4 rows[TN_TILE_PANELS][TN_LAP_STEPS * 8U];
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

// On the terms' shelf, a panel's first 32 pieces are its scales, biases, errors and norms. The
// queries' pieces are these arrays, each with an entry for every query.
enum tn_terms_place {
  TN_FIRST_TERMS = 0,     // a query's first four words
  TN_SECOND_TERMS = 128,  // and its next four
  TN_ALLOWANCES = 256,    // one for each panel
  TN_THRESHOLDS = 384,    // these three have a word for each query, not a piece
  TN_HIT_COUNTS = 416,
  TN_NEXT_PLACES = 448
};

// Where a thread copies from. Past the last panel or query it rereads that one, whose results are
// then dropped; past the last step likewise, where the queries hold zeros.
struct tn_sources {
  tn_u32 last_panel;
  tn_u32 query_codes_at[4];
  const tn_u32* own_query;
};

// A group of copies is committed even when nothing is left, so that waiting can count groups.
TN_FUNCTION void tn_fetch(tn_shelf& shelf, const tn_tile& tile, const tn_sources& sources,
                          tn_u32 lap, tn_u32 steps) {
  if (lap < TN_LAPS) {
    const tn_u32 step = tn_least(lap * TN_LAP_STEPS + TN_THREAD / 8U, TN_STEPS - 1U);
    const tn_u32* codes = tn_codes(tile, 0U, step, steps) + TN_THREAD % 8U * 4U;
    const tn_u32 panel_words = tn_stage_of(tile, step, steps).steps * TN_PANEL_ROWS;
    const tn_u32 row_place = tn_row_place(TN_THREAD / 8U, TN_THREAD % 8U);
    uint4* query_piece = shelf.queries + tn_query_place(TN_THREAD / 4U, TN_THREAD % 4U);
#pragma unroll
    for (tn_u32 part = 0; part < 4U; ++part) {
      tn_copy_async(shelf.rows[part] + row_place,
                    codes + tn_least(part, sources.last_panel) * panel_words);
      tn_copy_async(query_piece + part * TN_TENSOR_THREADS,
                    tile.queries + (sources.query_codes_at[part] + lap * TN_LAP_STEPS));
    }
  } else if (lap == TN_LAPS) {
    const tn_u32 panel = tn_least(TN_THREAD / TN_WARP, sources.last_panel);
    const tn_u32 piece = TN_THREAD % TN_WARP;
    const tn_u32* terms = piece < 16U ? tn_scales(tile, panel) : tn_errors(tile, panel, steps);
    tn_copy_async(&shelf.rows[TN_THREAD / TN_WARP][piece], terms + piece % 16U * 4U);
    tn_copy_async(&shelf.queries[TN_FIRST_TERMS + TN_THREAD], sources.own_query);
    tn_copy_async(&shelf.queries[TN_SECOND_TERMS + TN_THREAD], sources.own_query + 4);
  }
  tn_commit_copies();
}

// One query's allowances for all four panels, whose centres lie side by side.
TN_FUNCTION uint4 tn_allowances(const tn_tile& tile, const tn_u32* query) {
  float centres[TN_TILE_PANELS] = {};
  if (tile.is_layout) {
#pragma unroll 2
    for (tn_u32 start = 0; start < TN_HEAD_DIMS; start += 4U) {
      const uint4 four = tn_load_four(query + TN_QUERY_HEAD + start);
      const tn_u32 head[4] = {four.x, four.y, four.z, four.w};
#pragma unroll
      for (tn_u32 column = 0; column < 4U; ++column) {
        const uint4 values = tn_load_four(tile.summaries + (start + column) * TN_SUMMARY_LANES);
        centres[0] += tn_float_of(values.x) * tn_float_of(head[column]);
        centres[1] += tn_float_of(values.y) * tn_float_of(head[column]);
        centres[2] += tn_float_of(values.z) * tn_float_of(head[column]);
        centres[3] += tn_float_of(values.w) * tn_float_of(head[column]);
      }
    }
  }
  const auto of = [&](tn_u32 panel) {
    return tn_bits_of(tn_allowance(query, centres[panel], tn_reach(tile, panel)));
  };
  return {of(0U), of(1U), of(2U), of(3U)};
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

TN_FUNCTION void tn_add_half_lap(tn_sums& sums, const tn_shelf& shelf, tn_u32 step,
                                 tn_u32 warp_panel, tn_u32 warp_query) {
  const tn_u32 lane = TN_THREAD % TN_WARP;
  tn_u32 left[TN_LANE_ROWS / 2U][4];
#pragma unroll
  for (tn_u32 pair = 0; pair < TN_LANE_ROWS / 2U; ++pair) {
    const uint4* piece =
        shelf.rows[warp_panel + pair / 2U] + tn_row_place(lane % 4U, pair % 2U * 4U + lane / 8U);
    tn_load_pair(left[pair], piece + step * 8U, lane / 4U % 2U);
    tn_load_pair(left[pair] + 2, piece + (step + 4U) * 8U, lane / 4U % 2U);
  }
  const uint4* line = shelf.queries + warp_query * 4U +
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

// The instruction cannot shift a product, so what came before it is shifted by the difference.
TN_FUNCTION void tn_shift_sums(tn_sums& sums, tn_u32 bits) {
  if (bits == 0U) return;
#pragma unroll
  for (tn_u32 query = 0; query < TN_LANE_QUERIES; ++query) {
#pragma unroll
    for (tn_u32 row = 0; row < TN_LANE_ROWS; ++row)
      tn_sum(sums, row, query) = (int)((tn_u32)tn_sum(sums, row, query) << bits);
  }
}

TN_FUNCTION tn_query_terms tn_shelved_query(const tn_shelf& terms, tn_u32 query) {
  const uint4 words = terms.queries[TN_FIRST_TERMS + query];
  return {tn_float_of(words.x), tn_float_of(words.y), tn_float_of(words.z), tn_float_of(words.w)};
}

// For each of a lane's queries, a byte with a bit for each of its rows that is to be listed.
typedef tn_u32 tn_hits[TN_LANE_QUERIES / 4U];

// Turns the sums into the bits of their margins, and counts each query's hits. Nearly always a lane
// has none, which one comparison shows.
TN_FUNCTION void tn_test_sums(tn_sums& sums, tn_hits& hits, tn_shelf& terms, tn_u32 eligible,
                              tn_u32 warp_panel, tn_u32 warp_query) {
  tn_u32 words[4][TN_LANE_ROWS];
#pragma unroll
  for (tn_u32 row = 0; row < TN_LANE_ROWS; row += 2U) {
    const tn_u32 word = tn_own_row(row) % TN_PANEL_ROWS;
#pragma unroll
    for (tn_u32 term = 0; term < 4U; ++term) {
      tn_load_pair(words[term] + row, terms.rows[warp_panel + row / 4U] + term * 8U + word / 4U,
                   word / 2U % 2U);
    }
  }
#pragma unroll
  for (tn_u32 query = 0; query < TN_LANE_QUERIES; ++query) {
    const tn_u32 place = warp_query + tn_own_query(query);
    const tn_query_terms query_terms = tn_shelved_query(terms, place);
    const tn_u32 start = terms.queries[TN_SECOND_TERMS + place].x;
    const tn_u32* allowances = (const tn_u32*)(terms.queries + TN_ALLOWANCES + place) + warp_panel;
    const float threshold = tn_float_of(((const tn_u32*)(terms.queries + TN_THRESHOLDS))[place]);
    float margins[TN_LANE_ROWS];
    float best = 0.0F;
#pragma unroll
    for (tn_u32 row = 0; row < TN_LANE_ROWS; ++row) {
      const tn_row_terms row_terms = {tn_float_of(words[0][row]), tn_float_of(words[1][row]),
                                      tn_float_of(words[2][row]), tn_float_of(words[3][row])};
      margins[row] = tn_margin((tn_u32)tn_sum(sums, row, query) + start, row_terms, query_terms,
                               tn_float_of(allowances[row / 4U]));
      tn_sum(sums, row, query) = (int)tn_bits_of(margins[row]);
      best = row == 0U ? margins[row] : fmaxf(best, margins[row]);
    }
    if (!(best >= threshold)) continue;
    tn_u32 rows = 0;
#pragma unroll
    for (tn_u32 row = 0; row < TN_LANE_ROWS; ++row)
      rows |= margins[row] >= threshold ? 1U << row : 0U;
    rows &= eligible;
    hits[query / 4U] |= rows << query % 4U * 8U;
    tn_add_to((tn_u32*)(terms.queries + TN_HIT_COUNTS) + place, (tn_u32)__popc(rows));
  }
}

TN_FUNCTION void tn_list_hits(tn_sums& sums, const tn_hits& hits, tn_shelf& terms,
                              const tn_tile& tile, tn_u32* lists, tn_u32 capacity,
                              tn_u32 warp_panel, tn_u32 warp_query) {
#pragma unroll
  for (tn_u32 query = 0; query < TN_LANE_QUERIES; ++query) {
#pragma unroll 1
    for (tn_u32 rows = hits[query / 4U] >> query % 4U * 8U & 255U; rows != 0U; rows &= rows - 1U) {
      const tn_u32 hit = (tn_u32)__ffs((int)rows) - 1U;
      // Indexing by a variable would move the margins from registers to memory.
      int margin = tn_sum(sums, 0U, query);
#pragma unroll
      for (tn_u32 row = 1; row < TN_LANE_ROWS; ++row)
        margin = row == hit ? tn_sum(sums, row, query) : margin;
      const tn_u32 place = warp_query + tn_own_query(query);
      const tn_u32 row = warp_panel * TN_PANEL_ROWS + tn_own_row(hit);
      const tn_u32* scale = (const tn_u32*)terms.rows[row / TN_PANEL_ROWS] + row % TN_PANEL_ROWS;
      const uint4 second = terms.queries[TN_SECOND_TERMS + place];
      const float panel_width = tn_panel_width(tn_float_of(second.y), tn_float_of(second.w),
                                               tn_reach(tile, row / TN_PANEL_ROWS));
      tn_list(lists, capacity, tile.first_member + place,
              tn_add_to((tn_u32*)(terms.queries + TN_NEXT_PLACES) + place, 1U),
              tn_float_of((tn_u32)margin),
              tn_width(tn_terms_of_row(scale, scale + 2U * TN_PANEL_ROWS),
                       tn_shelved_query(terms, place), panel_width),
              tile.row_base + row);
    }
  }
}

TN_KERNEL(TN_TENSOR_BOUNDS) tn_scan_tensor(TN_SCAN_PARAMETERS) {
  TN_SHARED tn_shelf shelves[TN_SHELVES];
  const tn_tile tile = tn_own_tile(TN_SCAN_ARGUMENTS, TN_TILE_QUERIES);
  tn_u32* members = exchange + members_at;
  const auto query_at = [&](tn_u32 query) {
    return tn_member(members, member_count, tile.first_member + query)[TN_MEMBER_QUERY] *
           TN_QUERY_WORDS;
  };
  tn_sources sources;
#pragma unroll
  for (tn_u32 part = 0; part < 4U; ++part) {
    sources.query_codes_at[part] =
        query_at(part * TN_WARP + TN_THREAD / 4U) + TN_QUERY_CODES + TN_THREAD % 4U * 4U;
  }
  sources.own_query = tile.queries + query_at(TN_THREAD);
  const float threshold = tn_threshold(members, member_count, tile.first_member + TN_THREAD);
  if (tile.first_row == tile.end_row) return;
  sources.last_panel = (tile.end_row - 1U) / TN_PANEL_ROWS;
#pragma unroll
  for (tn_u32 lap = 0; lap < TN_SHELVES - 1U; ++lap)
    tn_fetch(shelves[lap], tile, sources, lap, steps);

  const tn_u32 warp = TN_THREAD / TN_WARP;
  const tn_u32 warp_panel = warp % 2U * TN_WARP_PANELS;
  const tn_u32 warp_query = warp / 2U * TN_WARP_QUERIES;
  const bool has_work =
      tile.first_member + warp_query < member_count && warp_panel <= sources.last_panel;
  const uint4 allowances = tn_allowances(tile, sources.own_query);
  tn_u32 eligible = 0;
#pragma unroll
  for (tn_u32 row = 0; row < TN_LANE_ROWS; row += 2U) {
    const tn_u32 rows = tn_eligible_rows(tile, inputs, warp_panel + row / 4U);
    eligible |= (rows >> (tn_own_row(row) % TN_PANEL_ROWS) & 3U) << row;
  }

  tn_sums sums = {};
  tn_u32 current = 0;
  tn_u32 vacant = TN_SHELVES - 1U;
  tn_u32 shifts = tile.queries[TN_SHIFTS_AT(0U)];
#pragma unroll 1
  for (tn_u32 lap = 0; lap < TN_LAPS; ++lap) {
    const tn_u32 next_shifts = lap + 1U < TN_LAPS ? tile.queries[TN_SHIFTS_AT(lap + 1U)] : 0U;
    tn_await_copies<TN_SHELVES - 2U>();
    // Past this, the current shelf is whole and no warp still reads the vacant one.
    TN_BARRIER();
    tn_fetch(shelves[vacant], tile, sources, lap + TN_SHELVES - 1U, steps);
    if (has_work && shifts == 0U) {
      tn_add_half_lap(sums, shelves[current], 0U, warp_panel, warp_query);
      tn_add_half_lap(sums, shelves[current], TN_LAP_STEPS / 2U, warp_panel, warp_query);
    } else if (has_work) {
      tn_add_half_lap(sums, shelves[current], 0U, warp_panel, warp_query);
      tn_shift_sums(sums, (shifts & 31U) - (shifts >> 8));
      tn_add_half_lap(sums, shelves[current], TN_LAP_STEPS / 2U, warp_panel, warp_query);
      tn_shift_sums(sums, (shifts >> 8) - (next_shifts & 31U));
    }
    shifts = next_shifts;
    vacant = current;
    current = current == TN_SHELVES - 1U ? 0U : current + 1U;
  }
  tn_shelf& terms = shelves[current];
  tn_u32* hit_counts = (tn_u32*)(terms.queries + TN_HIT_COUNTS);
  terms.queries[TN_ALLOWANCES + TN_THREAD] = allowances;
  ((tn_u32*)(terms.queries + TN_THRESHOLDS))[TN_THREAD] = tn_bits_of(threshold);
  hit_counts[TN_THREAD] = 0U;
  tn_await_copies<0>();
  TN_BARRIER();
  tn_hits hits = {};
  if (has_work) tn_test_sums(sums, hits, terms, eligible, warp_panel, warp_query);
  TN_BARRIER();
  // Room is taken for all queries at once, as each such request waits for memory.
  if (hit_counts[TN_THREAD] != 0U) {
    ((tn_u32*)(terms.queries + TN_NEXT_PLACES))[TN_THREAD] =
        tn_add_to(members + (tile.first_member + TN_THREAD) * TN_MEMBER_WORDS + TN_MEMBER_COUNT,
                  hit_counts[TN_THREAD]);
  }
  TN_BARRIER();
  if ((hits[0] | hits[1] | hits[2] | hits[3]) != 0U)
    tn_list_hits(sums, hits, terms, tile, lists, capacity, warp_panel, warp_query);
}

#endif

// The scan for few queries, which memory bounds. A warp takes one panel. Each quarter of it reads
// four steps of every lap, and each lane four neighbouring rows of those, so that rows and queries
// both arrive in 128-bit loads and every load takes whole cache lines. The warp leaves the panel
// once none of its rows is in reach.

#define TN_WARP 32U

TN_FUNCTION uint4 tn_load_four(const tn_u32* words) { return __ldg((const uint4*)words); }

TN_FUNCTION void tn_add_step(int (&sums)[4], uint4 rows, tn_u32 query) {
  sums[0] = tn_dot4(rows.x ^ TN_SIGN_BITS, query, sums[0]);
  sums[1] = tn_dot4(rows.y ^ TN_SIGN_BITS, query, sums[1]);
  sums[2] = tn_dot4(rows.z ^ TN_SIGN_BITS, query, sums[2]);
  sums[3] = tn_dot4(rows.w ^ TN_SIGN_BITS, query, sums[3]);
}

// Adds this lane's share of some laps. A step past the last one rereads the last one, and meets the
// zeros that pad the query.
template <tn_u32 kLaps, tn_u32 kQueries>
TN_FUNCTION void tn_add_laps(tn_u32 (&sums)[kQueries][4], tn_tile tile,
                             const tn_u32* (&query)[kQueries], tn_u32 first_lap, tn_u32 steps) {
  const tn_u32 quarter = TN_THREAD % TN_WARP / 8U;
  uint4 rows[kLaps][4];
#pragma unroll
  for (tn_u32 lap = 0; lap < kLaps; ++lap) {
    const tn_u32 first = tn_least((first_lap + lap) * TN_LAP_STEPS + 4U * quarter, TN_STEPS - 1U);
    const tn_u32* codes = tn_codes(tile, TN_THREAD / TN_WARP, first, steps) + TN_THREAD % 8U * 4U;
#pragma unroll
    for (tn_u32 step = 0; step < 4U; ++step)
      rows[lap][step] = tn_load_four(codes + tn_least(step, TN_STEPS - 1U - first) * TN_PANEL_ROWS);
  }
#pragma unroll
  for (tn_u32 lap = 0; lap < kLaps; ++lap) {
    const tn_u32 shift = tile.queries[TN_SHIFTS_AT(first_lap + lap)] >> (quarter / 2U * 8U) & 31U;
#pragma unroll
    for (tn_u32 index = 0; index < kQueries; ++index) {
      const uint4 codes = tn_load_four(query[index] + TN_QUERY_CODES +
                                       (first_lap + lap) * TN_LAP_STEPS + 4U * quarter);
      int products[4] = {};
      tn_add_step(products, rows[lap][0], codes.x);
      tn_add_step(products, rows[lap][1], codes.y);
      tn_add_step(products, rows[lap][2], codes.z);
      tn_add_step(products, rows[lap][3], codes.w);
#pragma unroll
      for (tn_u32 row = 0; row < 4U; ++row) sums[index][row] += (tn_u32)products[row] << shift;
    }
  }
}

// Adds up the quarters' shares, so that quarter i ends with the whole sum of its lanes' row i.
TN_FUNCTION tn_u32 tn_fold_quarters(const tn_u32 (&sums)[4], tn_u32 quarter) {
  const bool is_upper = quarter >= 2U;
  const bool is_odd = quarter % 2U != 0U;
  const tn_u32 even =
      (is_upper ? sums[2] : sums[0]) + __shfl_xor_sync(~0U, is_upper ? sums[0] : sums[2], 16);
  const tn_u32 odd =
      (is_upper ? sums[3] : sums[1]) + __shfl_xor_sync(~0U, is_upper ? sums[1] : sums[3], 16);
  return (is_odd ? odd : even) + __shfl_xor_sync(~0U, is_odd ? even : odd, 8);
}

// Each lane takes one dimension of the head.
TN_FUNCTION float tn_warp_centre_product(tn_tile tile, tn_u32 panel, const tn_u32* query) {
  if (!tile.is_layout) return 0.0F;
  const tn_u32 column = TN_THREAD % TN_WARP;
  float product = tn_float_of(tile.summaries[column * TN_SUMMARY_LANES + panel]) *
                  tn_float_of(query[TN_QUERY_HEAD + column]);
#pragma unroll
  for (tn_u32 distance = 1; distance < TN_WARP; distance *= 2U)
    product += tn_float_of(__shfl_xor_sync(~0U, tn_bits_of(product), distance));
  return product;
}

template <tn_u32 kQueries>
TN_FUNCTION void tn_stream(TN_SCAN_PARAMETERS) {
  const tn_tile tile = tn_own_tile(TN_SCAN_ARGUMENTS, kQueries);
  tn_u32* members = exchange + members_at;
  const tn_u32* query[kQueries];
  float thresholds[kQueries];
#pragma unroll
  for (tn_u32 index = 0; index < kQueries; ++index) {
    const tn_u32 member = tile.first_member + index;
    query[index] =
        tile.queries + tn_member(members, member_count, member)[TN_MEMBER_QUERY] * TN_QUERY_WORDS;
    thresholds[index] = tn_threshold(members, member_count, member);
  }
  const tn_u32 panel = TN_THREAD / TN_WARP;
  const tn_u32 eligible = tn_eligible_rows(tile, inputs, panel);
  if (eligible == 0U) return;
  const tn_u32 quarter = TN_THREAD % TN_WARP / 8U;
  const tn_u32 row = TN_THREAD % 8U * 4U + quarter;
  const tn_row_terms terms =
      tn_terms_of_row(tn_scales(tile, panel) + row, tn_errors(tile, panel, steps) + row);
  const float reach = tn_reach(tile, panel);
  float allowances[kQueries];
#pragma unroll
  for (tn_u32 index = 0; index < kQueries; ++index) {
    allowances[index] =
        tn_allowance(query[index], tn_warp_centre_product(tile, panel, query[index]), reach);
  }

  tn_u32 sums[kQueries][4] = {};
  float margins[kQueries];
  bool is_in_reach = false;
#pragma unroll 1
  for (tn_u32 done = 0; done < TN_LAPS;) {
    // Rows as they were added are seldom ruled out early, and two laps keep more loads in flight.
    const tn_u32 lap = done;
    done += tile.is_layout || lap + 1U == TN_LAPS ? 1U : 2U;
    const float tail =
        done < TN_LAPS ? tn_float_of(tn_tails(tile, panel, done - 1U, steps)[row]) : 0.0F;
    if (done == lap + 1U) {
      tn_add_laps<1U>(sums, tile, query, lap, steps);
    } else {
      tn_add_laps<2U>(sums, tile, query, lap, steps);
    }
    is_in_reach = false;
#pragma unroll
    for (tn_u32 index = 0; index < kQueries; ++index) {
      margins[index] = tn_margin(tn_fold_quarters(sums[index], quarter), terms,
                                 tn_terms_of_query(query[index]), allowances[index]) +
                       tail * tn_float_of(query[index][TN_TAIL_AT(done - 1U)]);
      is_in_reach = is_in_reach || margins[index] >= thresholds[index];
    }
    is_in_reach = is_in_reach && (eligible >> row & 1U) != 0U;
    if (__any_sync(~0U, is_in_reach)) continue;
    if (row == 0U) tn_count_skipped(members, member_count, tile, kQueries, TN_LAPS - done);
    return;
  }
#pragma unroll
  for (tn_u32 index = 0; index < kQueries; ++index) {
    if (!is_in_reach || !(margins[index] >= thresholds[index])) continue;
    tn_list_row(members, lists, capacity, tile.first_member + index, query[index], terms, reach,
                margins[index], tile.row_base + panel * TN_PANEL_ROWS + row);
  }
}

// The second number is how many groups fit on a multiprocessor with registers for every load.
#define TN_ONE_BOUNDS TN_TILE_ROWS, 6
#define TN_FOUR_BOUNDS TN_TILE_ROWS, 4

TN_KERNEL(TN_ONE_BOUNDS) tn_scan_stream(TN_SCAN_PARAMETERS) { tn_stream<1U>(TN_SCAN_ARGUMENTS); }
TN_KERNEL(TN_FOUR_BOUNDS) tn_scan_stream_four(TN_SCAN_PARAMETERS) {
  tn_stream<4U>(TN_SCAN_ARGUMENTS);
}

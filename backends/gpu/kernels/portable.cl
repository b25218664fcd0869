// The scan for any device. A thread follows one row, so neighbouring threads read neighbouring
// words. It stops after the first lap that leaves the row out of reach for all its queries.

#define TN_EACH_QUERY _Pragma("unroll") for (tn_u32 lane = 0; lane < tile_queries; ++lane)

#define TN_PORTABLE_SCAN(name, queries_of_tile)                                                 \
  TN_KERNEL(TN_TILE_ROWS) name(TN_SCAN_PARAMETERS) {                                            \
    const tn_u32 tile_queries = (queries_of_tile);                                              \
    const tn_tile tile = tn_own_tile(TN_SCAN_ARGUMENTS, tile_queries);                          \
    const tn_u32 panel = TN_THREAD / TN_PANEL_ROWS;                                             \
    const tn_u32 row = TN_THREAD % TN_PANEL_ROWS;                                               \
    if ((tn_eligible_rows(tile, inputs, panel) >> row & 1U) == 0U) return;                      \
    TN_GLOBAL tn_u32* members = exchange + members_at;                                          \
    const tn_row_terms terms =                                                                  \
        tn_terms_of_row(tn_scales(tile, panel) + row, tn_errors(tile, panel, steps) + row);     \
    TN_GLOBAL const tn_u32* query[queries_of_tile];                                             \
    float thresholds[queries_of_tile], allowances[queries_of_tile],                             \
        margins[queries_of_tile] = {0.0F};                                                      \
    tn_u32 sums[queries_of_tile];                                                               \
    TN_EACH_QUERY {                                                                             \
      const tn_u32 member = tile.first_member + lane;                                           \
      query[lane] = tile.queries +                                                              \
                    tn_member(members, member_count, member)[TN_MEMBER_QUERY] * TN_QUERY_WORDS; \
      thresholds[lane] = tn_threshold(members, member_count, member);                           \
      allowances[lane] = tn_allowance(query[lane], tn_centre_product(tile, panel, query[lane]), \
                                      tn_reach(tile, panel));                                   \
      sums[lane] = 0U;                                                                          \
    }                                                                                           \
    for (tn_u32 lap = 0; lap < TN_LAPS; ++lap) {                                                \
      for (tn_u32 half_lap = 0; half_lap < 2U; ++half_lap) {                                    \
        const tn_u32 first = lap * TN_LAP_STEPS + half_lap * (TN_LAP_STEPS / 2U);               \
        if (first >= TN_STEPS) break;                                                           \
        TN_GLOBAL const tn_u32* codes = tn_codes(tile, panel, first, steps) + row;              \
        int products[queries_of_tile];                                                          \
        TN_EACH_QUERY products[lane] = 0;                                                       \
        _Pragma("unroll") for (tn_u32 step = 0; step < TN_LAP_STEPS / 2U; ++step) {             \
          const tn_u32 word =                                                                   \
              codes[tn_least(step, TN_STEPS - 1U - first) * TN_PANEL_ROWS] ^ TN_SIGN_BITS;      \
          TN_EACH_QUERY products[lane] =                                                        \
              tn_dot4(word, query[lane][TN_QUERY_CODES + first + step], products[lane]);        \
        }                                                                                       \
        const tn_u32 shift = tile.queries[TN_SHIFTS_AT(lap)] >> (8U * half_lap) & 31U;          \
        TN_EACH_QUERY sums[lane] += (tn_u32)products[lane] << shift;                            \
      }                                                                                         \
      const float tail =                                                                        \
          lap + 1U < TN_LAPS ? tn_float_of(tn_tails(tile, panel, lap, steps)[row]) : 0.0F;      \
      bool is_in_reach = false;                                                                 \
      TN_EACH_QUERY {                                                                           \
        margins[lane] =                                                                         \
            tn_margin(sums[lane], terms, tn_terms_of_query(query[lane]), allowances[lane]) +    \
            tail * tn_float_of(query[lane][TN_TAIL_AT(lap)]);                                   \
        is_in_reach = is_in_reach || margins[lane] >= thresholds[lane];                         \
      }                                                                                         \
      if (is_in_reach) continue;                                                                \
      /* One row stands for its panel in the statistics. */                                     \
      if (row == 0U)                                                                            \
        tn_count_skipped(members, member_count, tile, tile_queries, TN_LAPS - 1U - lap);        \
      return;                                                                                   \
    }                                                                                           \
    TN_EACH_QUERY {                                                                             \
      if (!(margins[lane] >= thresholds[lane])) continue;                                       \
      tn_list_row(members, lists, capacity, tile.first_member + lane, query[lane], terms,       \
                  tn_reach(tile, panel), margins[lane], tile.row_base + TN_THREAD);             \
    }                                                                                           \
  }

TN_FUNCTION float tn_centre_product(tn_tile tile, tn_u32 panel, TN_GLOBAL const tn_u32* query) {
  float product = 0.0F;
  for (tn_u32 column = 0; tile.is_layout && column < TN_HEAD_DIMS; ++column) {
    product += tn_float_of(tile.summaries[column * TN_SUMMARY_LANES + panel]) *
               tn_float_of(query[TN_QUERY_HEAD + column]);
  }
  return product;
}

TN_PORTABLE_SCAN(tn_scan_one, 1U)
TN_PORTABLE_SCAN(tn_scan_eight, 8U)

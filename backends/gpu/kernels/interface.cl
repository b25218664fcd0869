// The contract of the scan kernels; gpu/words.hpp is the host's side of it. Offsets and sizes count
// 32-bit words, and buffers are aligned to 128 bytes.
//
// Rows are in the bands of cpu/stages.hpp. They are taken in *tiles* of 128, and their codes in
// *laps* of 16 steps, each of which ends where a stage does. A table of *runs* says where the tiles
// are: tile t is number t % span of run t / span, and is empty if the run is shorter than that.
//
// A launch has a *turn* for each of some tiles. Turn u takes tile first_tile + u * stride %
// tile_count, so that the first few turns are a sample of them all. Group g takes turn first_turn +
// g / T and query tile g % T, of T, so that groups which run together share their rows in the
// cache.
//
// parts     The buffer from which the runs' offsets count.
// inputs    The coded queries, the table at table_at, and the masks. It is the same buffer as
// exchange  which at members_at has the *members*: the queries that take part, with their state.
// lists     For each member, room for `capacity` candidates.
//
// For each eligible row that may reach a member's threshold (docs/exactness.md), a kernel raises
// the member's count and, if there is room, lists the margin, its width and the row's number among
// all tiles. The margin less the width is a lower bound. The count keeps rising past the capacity.

#define TN_PANEL_ROWS 32U
#define TN_TILE_PANELS 4U
#define TN_TILE_ROWS 128U
#define TN_BAND_PANELS 48U
#define TN_LAP_STEPS 16U
#define TN_HEAD_DIMS 32U
#define TN_NO_MASK 0xFFFFFFFFU
#define TN_SIGN_BITS 0x80808080U
#define TN_CANDIDATE_WORDS 3U

// cpu/summaries.hpp: eight panels side by side.
#define TN_SUMMARY_LANES 8U
#define TN_SUMMARY_WORDS 320U
#define TN_REACH_AT 304U

enum {
  TN_RUN_OFFSET_LOW,
  TN_RUN_OFFSET_HIGH,
  TN_RUN_FIRST_ROW,
  TN_RUN_END_ROW,
  TN_RUN_PANEL_COUNT,
  TN_RUN_NARROW_STEPS,
  TN_RUN_PANEL_WORDS,
  TN_RUN_SUMMARIES_AT,
  TN_RUN_MASK_AT,
  TN_RUN_QUERIES_AT,
  TN_RUN_WORDS
};

enum {
  TN_QUERY_SCALE,
  TN_QUERY_NORM,
  TN_QUERY_ERROR,
  TN_QUERY_WEIGHT,
  TN_QUERY_START,
  TN_QUERY_SLACK,
  TN_QUERY_OFFSET,
  TN_QUERY_WIDENING,
  TN_QUERY_HEAD = 16,
  TN_QUERY_CODES = 48
};

enum {
  TN_MEMBER_QUERY,
  TN_MEMBER_THRESHOLD,
  TN_MEMBER_COUNT,
  TN_MEMBER_OVERFLOW,
  TN_MEMBER_FIRST_RESULT,
  TN_MEMBER_WORDS = 8
};

// These counters come just before the members.
#define TN_RESULT_COUNT(members) ((members)-2)
#define TN_LAPS_SKIPPED(members) ((members)-1)

// A module for one dimension turns these into constants.
#ifdef TN_DIM
#define TN_DIMS ((tn_u32)TN_DIM)
#define TN_STEPS ((TN_DIMS + 7U) / 8U * 2U)
#else
#define TN_DIMS dim
#define TN_STEPS steps
#endif
#define TN_LAPS ((TN_STEPS + TN_LAP_STEPS - 1U) / TN_LAP_STEPS)
// After its codes, a query has two words for each lap: its tail, and two bytes that say by how many
// bits each half's product is shifted. Shifts never grow from half to half, the last is 0, and all
// queries of a run have the same ones.
#define TN_TAIL_AT(lap) (TN_QUERY_CODES + TN_LAPS * TN_LAP_STEPS + 2U * (lap))
#define TN_SHIFTS_AT(lap) (TN_TAIL_AT(lap) + 1U)
#define TN_QUERY_WORDS ((TN_TAIL_AT(TN_LAPS) + 15U) / 16U * 16U)

#define TN_SCAN_PARAMETERS                                                                         \
  TN_GLOBAL const tn_u32 *TN_RESTRICT parts, TN_GLOBAL const tn_u32 *TN_RESTRICT inputs,           \
      TN_GLOBAL tn_u32 *exchange, TN_GLOBAL tn_u32 *lists, tn_u32 members_at, tn_u32 member_count, \
      tn_u32 capacity, tn_u32 steps, tn_u32 table_at, tn_u32 span, tn_u32 first_tile,              \
      tn_u32 tile_count, tn_u32 stride, tn_u32 first_turn
#define TN_SCAN_ARGUMENTS                                                                    \
  parts, inputs, exchange, lists, members_at, member_count, capacity, steps, table_at, span, \
      first_tile, tile_count, stride, first_turn

// What a group works on. Its panels are counted from its first, and all lie in one band.
typedef struct {
  TN_GLOBAL const tn_u32* band;
  TN_GLOBAL const tn_u32* summaries;  // at the first panel's lane; only in a layout
  TN_GLOBAL const tn_u32* queries;
  tn_u32 is_layout;
  tn_u32 band_panels;
  tn_u32 place;  // of the first panel in the band
  tn_u32 narrow_steps;
  tn_u32 first_row;  // these two bound the run's rows; the tile is empty if they are equal
  tn_u32 end_row;
  tn_u32 mask_at;  // of the first_row's panel
  tn_u32 row_base;
  tn_u32 first_member;
} tn_tile;

TN_FUNCTION tn_tile tn_own_tile(TN_SCAN_PARAMETERS, tn_u32 tile_queries) {
  const tn_u32 query_tiles = (member_count + tile_queries - 1U) / tile_queries;
  const tn_u32 turn = first_turn + TN_GROUP / query_tiles;
  const tn_u32 number = first_tile + (tn_u32)((tn_u64)turn * stride % tile_count);
  TN_GLOBAL const tn_u32* run = inputs + table_at + number / span * TN_RUN_WORDS;
  // Where a device has one space of addresses, the offset may lead into another buffer.
  TN_GLOBAL const tn_u32* part =
      parts + (tn_i64)((tn_u64)run[TN_RUN_OFFSET_HIGH] << 32 | run[TN_RUN_OFFSET_LOW]);
  const tn_u32 row = (run[TN_RUN_FIRST_ROW] / TN_TILE_ROWS + number % span) * TN_TILE_ROWS;
  const tn_u32 panel = row / TN_PANEL_ROWS;
  const tn_u32 first_row = tn_most(row, run[TN_RUN_FIRST_ROW]);
  tn_tile tile;
  tile.place = panel % TN_BAND_PANELS;
  tile.band = part + (panel - tile.place) * run[TN_RUN_PANEL_WORDS];
  tile.summaries = part + run[TN_RUN_SUMMARIES_AT] + panel / TN_SUMMARY_LANES * TN_SUMMARY_WORDS +
                   panel % TN_SUMMARY_LANES;
  tile.queries = inputs + run[TN_RUN_QUERIES_AT];
  tile.is_layout = run[TN_RUN_SUMMARIES_AT] != 0U;
  tile.band_panels = tn_least(TN_BAND_PANELS, run[TN_RUN_PANEL_COUNT] - (panel - tile.place));
  tile.narrow_steps = run[TN_RUN_NARROW_STEPS];
  tile.first_row = first_row - row;
  tile.end_row = tn_least(tn_most(run[TN_RUN_END_ROW], first_row) - row, TN_TILE_ROWS);
  tile.mask_at = run[TN_RUN_MASK_AT];
  if (tile.mask_at != TN_NO_MASK)
    tile.mask_at += (first_row - run[TN_RUN_FIRST_ROW]) / TN_PANEL_ROWS;
  tile.row_base = number * TN_TILE_ROWS;
  tile.first_member = TN_GROUP % query_tiles * tile_queries;
  return tile;
}

// A bit for each of a panel's eligible rows. Nothing of a panel past the run's end may be read.
TN_FUNCTION tn_u32 tn_eligible_rows(tn_tile tile, TN_GLOBAL const tn_u32* inputs, tn_u32 panel) {
  const tn_u32 row = panel * TN_PANEL_ROWS;
  if (row < tile.first_row || row >= tile.end_row) return 0U;
  const tn_u32 present = ~0U >> (TN_PANEL_ROWS - tn_least(tile.end_row - row, TN_PANEL_ROWS));
  if (tile.mask_at == TN_NO_MASK) return present;
  return present & inputs[tile.mask_at + (row - tile.first_row) / TN_PANEL_ROWS];
}

// The stage that holds a step.
typedef struct {
  tn_u32 first_step;
  tn_u32 steps;
  tn_u32 codes_at;  // for each panel of a band
} tn_stage;

TN_FUNCTION tn_stage tn_stage_of(tn_tile tile, tn_u32 step, tn_u32 steps) {
  const tn_u32 width = step < tile.narrow_steps ? TN_LAP_STEPS / 2U : TN_LAP_STEPS;
  tn_stage stage;
  stage.first_step = step & ~(width - 1U);
  stage.steps = tn_least(width, TN_STEPS - stage.first_step);
  const tn_u32 index = (stage.first_step + tn_least(stage.first_step, tile.narrow_steps)) / 16U;
  stage.codes_at = (2U + stage.first_step + index) * TN_PANEL_ROWS;
  return stage;
}

// These give the word of a panel's first row. Biases follow the scales, and norms the errors.
TN_FUNCTION TN_GLOBAL const tn_u32* tn_section(tn_tile tile, tn_u32 panel, tn_u32 at,
                                               tn_u32 lines) {
  return tile.band + (at * tile.band_panels + (tile.place + panel) * lines * TN_PANEL_ROWS);
}
TN_FUNCTION TN_GLOBAL const tn_u32* tn_scales(tn_tile tile, tn_u32 panel) {
  return tn_section(tile, panel, 0U, 2U);
}
TN_FUNCTION TN_GLOBAL const tn_u32* tn_codes(tn_tile tile, tn_u32 panel, tn_u32 step,
                                             tn_u32 steps) {
  const tn_stage stage = tn_stage_of(tile, step, steps);
  return tn_section(tile, panel, stage.codes_at, stage.steps) +
         (step - stage.first_step) * TN_PANEL_ROWS;
}
// After any lap but the last.
TN_FUNCTION TN_GLOBAL const tn_u32* tn_tails(tn_tile tile, tn_u32 panel, tn_u32 lap, tn_u32 steps) {
  const tn_stage stage = tn_stage_of(tile, (lap + 1U) * TN_LAP_STEPS - 1U, steps);
  return tn_section(tile, panel, stage.codes_at + stage.steps * TN_PANEL_ROWS, 1U);
}
TN_FUNCTION TN_GLOBAL const tn_u32* tn_errors(tn_tile tile, tn_u32 panel, tn_u32 steps) {
  const tn_stage stage = tn_stage_of(tile, TN_STEPS - 1U, steps);
  return tn_section(tile, panel, stage.codes_at + stage.steps * TN_PANEL_ROWS, 2U);
}
TN_FUNCTION float tn_reach(tn_tile tile, tn_u32 panel) {
  return tile.is_layout ? tn_float_of(tile.summaries[TN_REACH_AT + panel]) : 0.0F;
}

// Past the last member, the last one stands in; what is found for it is then dropped.
TN_FUNCTION TN_GLOBAL tn_u32* tn_member(TN_GLOBAL tn_u32* members, tn_u32 member_count,
                                        tn_u32 index) {
  return members + tn_least(index, member_count - 1U) * TN_MEMBER_WORDS;
}
// No margin reaches the NaN that it gets.
TN_FUNCTION float tn_threshold(TN_GLOBAL const tn_u32* members, tn_u32 member_count, tn_u32 index) {
  return tn_float_of(index < member_count ? members[index * TN_MEMBER_WORDS + TN_MEMBER_THRESHOLD]
                                          : 0x7FC00000U);
}

typedef struct {
  float scale, bias, error, norm;
} tn_row_terms;
typedef struct {
  float scale, norm, error, weight;
} tn_query_terms;

TN_FUNCTION tn_row_terms tn_terms_of_row(TN_GLOBAL const tn_u32* scale,
                                         TN_GLOBAL const tn_u32* error) {
  const tn_row_terms terms = {tn_float_of(scale[0]), tn_float_of(scale[TN_PANEL_ROWS]),
                              tn_float_of(error[0]), tn_float_of(error[TN_PANEL_ROWS])};
  return terms;
}
TN_FUNCTION tn_query_terms tn_terms_of_query(TN_GLOBAL const tn_u32* query) {
  const tn_query_terms terms = {
      tn_float_of(query[TN_QUERY_SCALE]), tn_float_of(query[TN_QUERY_NORM]),
      tn_float_of(query[TN_QUERY_ERROR]), tn_float_of(query[TN_QUERY_WEIGHT])};
  return terms;
}

// What all rows of a panel add to their margins. `centre` is its product with the query's head.
TN_FUNCTION float tn_allowance(TN_GLOBAL const tn_u32* query, float centre, float reach) {
  return centre + tn_float_of(query[TN_QUERY_SLACK]) * reach + tn_float_of(query[TN_QUERY_OFFSET]);
}

TN_FUNCTION float tn_margin(tn_u32 product, tn_row_terms row, tn_query_terms query,
                            float allowance) {
  return (float)(int)product * row.scale * query.scale +
         (query.norm * row.error +
          (query.error * row.norm + (query.weight * row.bias + allowance)));
}

// The part of a width that is the same for all rows of a panel.
TN_FUNCTION float tn_panel_width(float slack, float widening, float reach) {
  return 2.0F * (slack * reach) + widening;
}
TN_FUNCTION float tn_width(tn_row_terms row, tn_query_terms query, float panel_width) {
  return 2.0F * (query.norm * row.error + query.error * row.norm) +
         tn_magnitude(query.weight * row.bias) * (1.0F / 32768.0F) + panel_width;
}

TN_FUNCTION void tn_list(TN_GLOBAL tn_u32* lists, tn_u32 capacity, tn_u32 member, tn_u32 place,
                         float margin, float width, tn_u32 row) {
  if (place >= capacity) return;
  TN_GLOBAL tn_u32* candidate = lists + (member * capacity + place) * TN_CANDIDATE_WORDS;
  candidate[0] = tn_bits_of(margin);
  candidate[1] = tn_bits_of(width);
  candidate[2] = row;
}

// For kernels in which a thread lists one row at a time.
TN_FUNCTION void tn_list_row(TN_GLOBAL tn_u32* members, TN_GLOBAL tn_u32* lists, tn_u32 capacity,
                             tn_u32 member, TN_GLOBAL const tn_u32* query, tn_row_terms terms,
                             float reach, float margin, tn_u32 row) {
  const float panel_width = tn_panel_width(tn_float_of(query[TN_QUERY_SLACK]),
                                           tn_float_of(query[TN_QUERY_WIDENING]), reach);
  tn_list(lists, capacity, member,
          tn_add_to(members + member * TN_MEMBER_WORDS + TN_MEMBER_COUNT, 1U), margin,
          tn_width(terms, tn_terms_of_query(query), panel_width), row);
}

// When a panel is left with some laps unread.
TN_FUNCTION void tn_count_skipped(TN_GLOBAL tn_u32* members, tn_u32 member_count, tn_tile tile,
                                  tn_u32 tile_queries, tn_u32 laps) {
  if (laps == 0U) return;
  tn_add_to(TN_LAPS_SKIPPED(members),
            laps * tn_least(tile_queries, member_count - tile.first_member));
}

// The contract of every scan kernel. Offsets and sizes count 32-bit words.
//
// A launch compares `row_count` rows, which start at panel `first_panel`, with `query_count` queries.
// Group g takes query tile g % T and row tile g / T, where T is the number of query tiles, so that
// groups which run together share their rows in the cache. Buffers are aligned to 128 bytes.
//
// panels    As in codes/panel.hpp: 128 words of terms, then `steps` x 32 words whose bytes are a
//           code plus 128. The last panel is whole; nothing after it may be read.
// queries   For each query, TN_QUERY_TERMS words (scale, norm, error and weight as floats, the sum
//           of its codes as an int, and zeros), then its signed codes, padded with zeros to a
//           multiple of TN_STEP_MULTIPLE words. Queries past query_count may not be read.
// exchange  At mask_at, a word of eligibility bits for each of the launch's panels, unless mask_at is
//           TN_NO_MASK. At thresholds_at, a float for each query. At results_at, a counter and then
//           room for `capacity` results.
//
// For each eligible pair whose margin (codes/terms.hpp) is at least the query's threshold, the kernel
// increments the counter and, if there is room, writes the margin, the query, and row_base plus the
// row's number in the launch. The counter keeps counting past the capacity.

#define TN_PANEL_ROWS 32U
#define TN_PANEL_TERMS 128U
#define TN_QUERY_TERMS 16U
#define TN_STEP_MULTIPLE 16U
#define TN_NO_MASK 0xFFFFFFFFU
#define TN_SIGN_BITS 0x80808080U

// A module for one dimension turns these into constants.
#ifdef TN_DIM
#define TN_DIMS ((tn_u32)TN_DIM)
#define TN_STEPS ((TN_DIMS + 3U) / 4U)
#else
#define TN_DIMS dim
#define TN_STEPS steps
#endif
#define TN_PANEL_WORDS (TN_PANEL_TERMS + TN_STEPS * TN_PANEL_ROWS)
#define TN_QUERY_WORDS \
  (TN_QUERY_TERMS + (TN_STEPS + TN_STEP_MULTIPLE - 1U) / TN_STEP_MULTIPLE * TN_STEP_MULTIPLE)

#define TN_SCAN_PARAMETERS                                                                        \
  TN_GLOBAL const tn_u32 *TN_RESTRICT panels, tn_u32 first_panel, tn_u32 row_count, tn_u32 steps, \
      TN_GLOBAL const tn_u32 *TN_RESTRICT queries, tn_u32 query_count,                            \
      TN_GLOBAL tn_u32 *exchange, tn_u32 mask_at, tn_u32 thresholds_at, tn_u32 results_at,        \
      tn_u32 capacity, tn_u32 row_base

TN_FUNCTION bool tn_is_eligible(TN_GLOBAL const tn_u32* exchange, tn_u32 mask_at, tn_u32 row,
                                tn_u32 row_count) {
  if (row >= row_count) return false;
  return mask_at == TN_NO_MASK ||
         (exchange[mask_at + row / TN_PANEL_ROWS] >> (row % TN_PANEL_ROWS) & 1U) != 0;
}

// `row` points at the row's scale in its panel, and `query` at the query's terms.
TN_FUNCTION float tn_margin(int product, TN_GLOBAL const tn_u32* row,
                            TN_GLOBAL const tn_u32* query) {
  return (float)product * tn_float_of(row[0]) * tn_float_of(query[0]) +
         tn_float_of(query[1]) * tn_float_of(row[TN_PANEL_ROWS]) +
         tn_float_of(query[2]) * tn_float_of(row[2 * TN_PANEL_ROWS]) +
         tn_float_of(query[3]) * tn_float_of(row[3 * TN_PANEL_ROWS]);
}

TN_FUNCTION void tn_emit(TN_GLOBAL tn_u32* results, tn_u32 capacity, float margin, tn_u32 query,
                         tn_u32 row) {
  const tn_u32 place = tn_increment(results);
  if (place >= capacity) return;
  results[1 + 3 * place] = tn_bits_of(margin);
  results[2 + 3 * place] = query;
  results[3 + 3 * place] = row;
}

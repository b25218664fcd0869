// The float32 product behind scores(), for any device.

#define TN_MULTIPLY_ROWS 64U
#define TN_MULTIPLY_QUERIES 16U
#define TN_MULTIPLY_DEPTH 32U

// products[i * row_count + j] = query i . row (first_row + j), where no vendor BLAS is installed.
// Tiles pass through shared memory so that the reads of row-major data coalesce.
TN_KERNEL(TN_MULTIPLY_ROWS)
tn_multiply(TN_GLOBAL const float* TN_RESTRICT rows, tn_u32 first_row, tn_u32 row_count, tn_u32 dim,
            TN_GLOBAL const float* TN_RESTRICT queries, tn_u32 query_count,
            TN_GLOBAL float* TN_RESTRICT products) {
  // The extra column keeps the threads' rows in different banks.
  TN_SHARED float row_tile[TN_MULTIPLY_ROWS][TN_MULTIPLY_DEPTH + 1U];
  TN_SHARED float query_tile[TN_MULTIPLY_QUERIES][TN_MULTIPLY_DEPTH];
  const tn_u32 query_tiles = (query_count + TN_MULTIPLY_QUERIES - 1U) / TN_MULTIPLY_QUERIES;
  const tn_u32 tile_query = TN_GROUP % query_tiles * TN_MULTIPLY_QUERIES;
  const tn_u32 tile_row = TN_GROUP / query_tiles * TN_MULTIPLY_ROWS;
  const tn_u32 own_column = TN_THREAD % TN_MULTIPLY_DEPTH;
  float sums[TN_MULTIPLY_QUERIES];
  for (tn_u32 lane = 0; lane < TN_MULTIPLY_QUERIES; ++lane) sums[lane] = 0.0F;

  for (tn_u32 start = 0; start < TN_DIMS; start += TN_MULTIPLY_DEPTH) {
    const tn_u32 column = start + own_column;
    for (tn_u32 line = TN_THREAD / TN_MULTIPLY_DEPTH; line < TN_MULTIPLY_ROWS;
         line += TN_MULTIPLY_ROWS / TN_MULTIPLY_DEPTH) {
      const bool has_row = column < TN_DIMS && tile_row + line < row_count;
      row_tile[line][own_column] =
          has_row ? rows[(first_row + tile_row + line) * TN_DIMS + column] : 0.0F;
      if (line >= TN_MULTIPLY_QUERIES) continue;
      const bool has_query = column < TN_DIMS && tile_query + line < query_count;
      query_tile[line][own_column] =
          has_query ? queries[(tile_query + line) * TN_DIMS + column] : 0.0F;
    }
    TN_BARRIER();
    for (tn_u32 depth = 0; depth < TN_MULTIPLY_DEPTH; ++depth) {
      const float value = row_tile[TN_THREAD][depth];
#pragma unroll
      for (tn_u32 lane = 0; lane < TN_MULTIPLY_QUERIES; ++lane) {
        sums[lane] += value * query_tile[lane][depth];
      }
    }
    TN_BARRIER();
  }
#pragma unroll
  for (tn_u32 lane = 0; lane < TN_MULTIPLY_QUERIES; ++lane) {
    if (tile_query + lane < query_count && tile_row + TN_THREAD < row_count) {
      products[(tile_query + lane) * row_count + tile_row + TN_THREAD] = sums[lane];
    }
  }
}

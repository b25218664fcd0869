// The back end multiplies straight into the caller's buffer, and the products become scores in
// place while they are still in the cache.
#include "search/dense.hpp"

#include <algorithm>
#include <atomic>
#include <vector>

#include "base/log.hpp"
#include "base/sizes.hpp"
#include "base/thread_pool.hpp"
#include "search/dense_finish.hpp"

namespace truenear::core {
namespace {

constexpr size_t kMultiplicationsPerThread = size_t{1} << 19;
constexpr size_t kValuesFinishedPerThread = size_t{1} << 16;
constexpr size_t kMostBatchValues = size_t{1} << 22;
// A tile is large enough to pay for packing its queries, and its scores fit the second-level cache.
constexpr size_t kTileQueries = 64;
constexpr size_t kLeastTileRows = 256;
constexpr size_t kMostTileRows = 1024;

// The live rows before `end`, which is a multiple of 64 or the segment's size.
size_t live_before(const Segment& segment, size_t end) {
  if (segment.live_count() == segment.size()) return end;
  return count_set_bits(segment.live_mask().first(divide_up(end, kRowsPerWord)));
}

class DenseBatch {
 public:
  DenseBatch(const RowStore& rows, const tn_matrix& queries, size_t stride)
      : rows_(rows),
        queries_(queries),
        stride_(stride),
        shape_(rows.session().work_shape()),
        finish_(rows.metric(), rows.dim()) {}

  [[nodiscard]] uint64_t scored_exactly() const { return scored_exactly_; }

  // `scores` is where the first query's score against the segment's first live row goes.
  template <class Report>
  void score_segment(const Segment& segment, float* scores, const Report& report) {
    const size_t dim = rows_.dim();
    const size_t work = segment.live_count() * dim * std::max<size_t>(queries_.rows, 2);
    const size_t threads = rows_.threads().at_most(work / kMultiplicationsPerThread);
    const bool is_device = shape_.callers != 0;
    const size_t tile_queries = std::min(queries_.rows, is_device ? shape_.queries : kTileQueries);
    const size_t tile_rows = round_up(
        is_device ? 1 + shape_.multiplications / (tile_queries * dim)
                  : std::clamp(segment.size() / (4 * threads), kLeastTileRows, kMostTileRows),
        kRowsPerWord);
    const size_t groups = divide_up(queries_.rows, tile_queries);
    const size_t tasks = groups * divide_up(segment.size(), tile_rows);
    segment.memory().require_sound(0, segment.size(), rows_.threads());
    const float* terms = finish_.row_terms(segment, rows_.threads());
    parallel_for(tasks, is_device ? 1 : threads, [&](size_t task) {
      const size_t first_query = task % groups * tile_queries;
      const size_t first_row = task / groups * tile_rows;
      const size_t end_row = std::min(segment.size(), first_row + tile_rows);
      const size_t first_column = live_before(segment, first_row);
      score_tile({.struct_size = sizeof(tn_multiply_request),
                  .first_row = first_row,
                  .queries = queries_.data + first_query * query_stride(),
                  .query_count = std::min(tile_queries, queries_.rows - first_query),
                  .query_stride = query_stride(),
                  .products = scores + first_query * stride_ + first_column,
                  .product_stride = stride_},
                 live_before(segment, end_row) - first_column, segment, terms,
                 is_device ? threads : 1);
      report(static_cast<double>(task) / static_cast<double>(tasks));
    });
  }

 private:
  [[nodiscard]] size_t query_stride() const { return static_cast<size_t>(queries_.row_stride); }

  // Removed rows are multiplied too and then squeezed out. Taking only as many rows as there are
  // columns left keeps each round within the tile, and the rounds shrink geometrically.
  void score_tile(tn_multiply_request request, size_t columns, const Segment& segment,
                  const float* terms, size_t threads) {
    while (columns != 0) {
      while (!segment.is_live(request.first_row)) ++request.first_row;
      request.row_count = columns;
      segment.codes()->multiply(rows_.session(), request);
      size_t live = 0;
      for (size_t row = 0; row < columns; ++row) live += segment.is_live(request.first_row + row);
      const size_t useful = request.query_count * columns / kValuesFinishedPerThread;
      parallel_for(request.query_count, std::min(threads, useful), [&](size_t query) {
        float* scores = request.products + query * stride_;
        const size_t exact = finish_.apply(request.queries + query * query_stride(), segment, terms,
                                           request.first_row, {scores, columns});
        if (exact != 0) scored_exactly_ += exact;
        for (size_t row = 0, kept = 0; live != columns && row < columns; ++row) {
          scores[kept] = scores[row];
          kept += segment.is_live(request.first_row + row);
        }
      });
      request.first_row += columns;
      request.products += live;
      columns -= live;
    }
  }

  const RowStore& rows_;
  tn_matrix queries_;
  size_t stride_;
  tn_work_shape shape_;
  DenseFinish finish_;
  std::atomic<uint64_t> scored_exactly_{0};
};

void warn_once_of_exact_scoring() {
  static std::atomic<bool> warned{false};
  if (warned.exchange(true)) return;
  log_text(TN_LOG_WARN,
           "scores() computed many pairs in float64, which is slower, because float32 would have "
           "lost their digits; subtract the vectors' common offset, or scale up tiny vectors");
}

}  // namespace

void dense_scores(const RowStore& rows, const VectorInput& queries, float* scores, size_t stride,
                  Progress& progress) {
  const size_t batch_size = kMostBatchValues / rows.dim();
  const double pairs = static_cast<double>(queries.size()) * static_cast<double>(rows.live_count());
  std::vector<float> copy;
  uint64_t scored_exactly = 0;
  for (size_t first = 0; first < queries.size(); first += batch_size) {
    const size_t count = std::min(batch_size, queries.size() - first);
    DenseBatch batch(rows, queries.borrow(first, count, copy, rows.threads()), stride);
    for (size_t index = 0, column = 0; index < rows.segment_count(); ++index) {
      const Segment& segment = rows.segment(index);
      if (segment.live_count() == 0) continue;
      const auto done = static_cast<double>(first * rows.live_count() + count * column);
      const auto share = static_cast<double>(count * segment.live_count());
      batch.score_segment(segment, scores + first * stride + column,
                          [&](double part) { progress.report((done + part * share) / pairs); });
      column += segment.live_count();
    }
    scored_exactly += batch.scored_exactly();
  }
  if (scored_exactly > 100'000 && static_cast<double>(scored_exactly) > pairs / 8) {
    warn_once_of_exact_scoring();
  }
}

}  // namespace truenear::core

#ifndef TRUENEAR_CPP_SCORES_HPP
#define TRUENEAR_CPP_SCORES_HPP

#include <algorithm>
#include <cstddef>
#include <limits>
#include <memory>
#include <new>
#include <span>
#include <string>
#include <utility>

#include "call.hpp"
#include "error.hpp"
#include "matrix_view.hpp"
#include "native_options.hpp"
#include "options.hpp"
#include "progress.hpp"
#include "score_matrix.hpp"

// The buffer arithmetic behind Gallery::scores.
TRUENEAR_NAMESPACE_BEGIN
namespace detail {

inline void write_scores(const tn_gallery* gallery, const MatrixView& queries, float* scores,
                         std::size_t columns, std::size_t query_stride,
                         const ScoresOptions& options, std::size_t* row_count) {
  ProgressBridge bridge(options.progress);
  tn_scores_options native{};
  native.struct_size = sizeof native;
  native.dtype = native_dtype(queries);
  native.query_stride = query_stride;
  native.progress = bridge.native();
  native.model = native_model(options.model);
  bridge.finish(TRUENEAR_CALL(tn_gallery_scores)(gallery, queries.native(), scores, columns,
                                                 &native, row_count));
}

// `room` is a guess at the gallery's size, which a writer may change before the scores are taken.
inline ScoreMatrix new_scores(const tn_gallery* gallery, const MatrixView& queries,
                              std::size_t room, const ScoresOptions& options) {
  const std::size_t count = queries.rows();
  while (true) {
    if (room != 0 && count > std::numeric_limits<std::size_t>::max() / room) throw std::bad_alloc();
    // Not zeroed, which for a large matrix would take a good part of the call.
    std::shared_ptr<float[]> values(new float[count * room]);
    std::size_t columns = 0;
    write_scores(gallery, queries, values.get(), room, room, options, &columns);
    if (columns <= room) {
      for (std::size_t query = 1; columns < room && query < count; ++query) {
        const float* scores = values.get() + query * room;
        std::copy(scores, scores + columns, values.get() + query * columns);
      }
      return {std::move(values), count, columns};
    }
    // Spare room keeps a steady writer from winning every round.
    room = columns + columns / 4;
  }
}

inline std::size_t scores_into(const tn_gallery* gallery, const MatrixView& queries,
                               std::span<float> out, const ScoresIntoOptions& options) {
  const std::size_t count = queries.rows();
  const std::size_t stride = options.query_stride;
  const ScoresOptions rest{options.progress, options.model};
  std::size_t room = 0;
  if (count != 0 && stride == 0) {
    if (out.size() % count != 0) {
      throw InputError("a buffer of " + std::to_string(out.size()) +
                       " scores cannot be split evenly among " + std::to_string(count) +
                       " queries");
    }
    room = out.size() / count;
    write_scores(gallery, queries, out.data(), room, 0, rest, nullptr);
    return room;
  }

  if (count != 0 && count - 1 <= out.size() / stride) {
    room = std::min(stride, out.size() - (count - 1) * stride);
  }
  std::size_t columns = 0;
  write_scores(gallery, queries, out.data(), room, stride, rest, &columns);
  if (count != 0 && columns > room) {
    throw InputError("the buffer has room for " + std::to_string(room) +
                     " scores of each query, but the gallery has " + std::to_string(columns) +
                     " rows");
  }
  return columns;
}

}  // namespace detail
TRUENEAR_NAMESPACE_END

#endif

#include "api/boundary.hpp"
#include "search/dense.hpp"

using namespace truenear::core;

tn_status tn_gallery_scores(const tn_gallery* gallery, const tn_matrix* queries, float* scores,
                            size_t columns, const tn_scores_options* given_options,
                            size_t* row_count) {
  return api_call([&] {
    const tn_scores_options options = read_options(given_options);
    Turn turn = read_turn(gallery, options.progress);
    turn.scan({ScanCall::Kind::kScores, query_count(queries)}, [&] {
      const Gallery& contents = turn.gallery();
      gallery->require_model(options.model);
      const VectorInput input = query_input(contents, queries, options.dtype);
      const size_t size = contents.rows().live_count();
      const size_t stride = options.query_stride != 0 ? options.query_stride : columns;
      if (stride < columns) {
        fail_input("query_stride is ", stride, ", less than the ", columns, " columns");
      }
      if (row_count == nullptr && columns != size) {
        fail_input("the buffer has ", columns, " columns, but the gallery has ", size, " rows");
      }
      if (size <= columns) {
        if (size != 0 && input.size() != 0) required(scores, "scores");
        dense_scores(contents.rows(), input, scores, stride, turn.progress());
      }
      if (row_count != nullptr) *row_count = size;
    });
  });
}

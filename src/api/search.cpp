#include "search/search.hpp"

#include "api/boundary.hpp"

using namespace truenear::core;

namespace {

template <class Search, class Limit>
tn_status run(Search search, ScanCall call, const tn_gallery* gallery, const tn_matrix* queries,
              Limit limit, const tn_search_options* given_options, tn_result** result) {
  return api_call([&] {
    tn_result*& output = required(result, "result");
    const tn_search_options options = read_options(given_options);
    Turn turn = read_turn(gallery, options.progress);
    call.query_count = query_count(queries);
    call.is_filtered = options.only_ids != nullptr || options.only_labels != nullptr;
    turn.scan(call, [&] {
      const Gallery& contents = turn.gallery();
      output = search(contents, query_input(contents, queries), limit, options, turn.progress())
                   .release();
    });
  });
}

}  // namespace

tn_status tn_gallery_search(const tn_gallery* gallery, const tn_matrix* queries, size_t k,
                            const tn_search_options* options, tn_result** result) {
  return run(search_top_k, {.kind = ScanCall::Kind::kTopK, .k = k}, gallery, queries, k, options,
             result);
}

tn_status tn_gallery_search_range(const tn_gallery* gallery, const tn_matrix* queries,
                                  float threshold, const tn_search_options* options,
                                  tn_result** result) {
  return run(search_range, {ScanCall::Kind::kRange}, gallery, queries, threshold, options, result);
}

void tn_result_free(tn_result* result) { delete static_cast<SearchResult*>(result); }

#include "search/search.hpp"

#include "api/boundary.hpp"

using namespace truenear::core;

namespace {

template <class Search>
tn_status run(ScanCall call, const tn_gallery* gallery, const tn_matrix* queries,
              const tn_search_options* given_options, tn_result** result, const Search& search) {
  return api_call([&] {
    tn_result*& output = required(result, "result");
    const tn_search_options options = read_options(given_options);
    Turn turn = read_turn(gallery, options.progress);
    call.query_count = query_count(queries);
    call.is_filtered = Filters::of(options).are_selective();
    const auto scan = [&] {
      const Gallery& contents = turn.gallery();
      gallery->require_model(options.model);
      output =
          search(contents, query_input(contents, queries, options.dtype), options, turn.progress())
              .release();
    };
    const bool is_range = call.kind == ScanCall::Kind::kRange;
    with_remedy_for_size(
        is_range ? kOverMostHits : kOverMemory,
        is_range ? "take it in pages, with iter_search_range (in C, tn_gallery_search_range_page)"
                 : "search for fewer queries at a time, or lower k",
        [&] { turn.scan(call, scan); });
  });
}

}  // namespace

tn_status tn_gallery_search(const tn_gallery* gallery, const tn_matrix* queries, size_t k,
                            const tn_search_options* options, tn_result** result) {
  return run({.kind = ScanCall::Kind::kTopK, .k = k}, gallery, queries, options, result,
             [=](auto& contents, const auto& input, auto& known, auto& progress) {
               return search_top_k(contents, input, k, known, progress);
             });
}

tn_status tn_gallery_search_range(const tn_gallery* gallery, const tn_matrix* queries,
                                  float threshold, const tn_search_options* options,
                                  tn_result** result) {
  return run({ScanCall::Kind::kRange}, gallery, queries, options, result,
             [=](auto& contents, const auto& input, auto& known, auto& progress) {
               return search_range(contents, input, threshold, known, progress);
             });
}

tn_status tn_gallery_search_range_page(const tn_gallery* gallery, const tn_matrix* queries,
                                       size_t first_query, float threshold,
                                       const tn_search_options* options, tn_result** result) {
  double share_done = 0;
  return run(
      {.kind = ScanCall::Kind::kRange, .share_done = &share_done}, gallery, queries, options,
      result, [&](auto& contents, const auto& input, auto& known, auto& progress) {
        auto page = search_range_page(contents, input, first_query, threshold, known, progress);
        share_done = static_cast<double>(page->query_count) / static_cast<double>(input.size() + 1);
        return page;
      });
}

tn_status tn_result_metadata(const tn_result* result, size_t first, size_t count,
                             tn_value** metadata) {
  return api_call([&] {
    tn_value*& output = required(metadata, "metadata");
    output = static_cast<const SearchResult&>(required(result, "result"))
                 .metadata(first, count)
                 .release();
  });
}

void tn_result_free(tn_result* result) { delete static_cast<SearchResult*>(result); }

#ifndef TRUENEAR_CPP_RANGE_PAGES_HPP
#define TRUENEAR_CPP_RANGE_PAGES_HPP

#include <cstddef>
#include <optional>
#include <utility>

#include "call.hpp"
#include "matrix_view.hpp"
#include "native_options.hpp"
#include "options.hpp"
#include "result.hpp"

TRUENEAR_NAMESPACE_BEGIN
namespace detail {

// Returns what call(options, &result) hands out.
template <typename Call>
Result find(const MatrixView& queries, const SearchOptions& options, const Call& call) {
  ProgressBridge bridge(options.progress);
  auto native = with_filters<tn_search_options>(options, bridge);
  native.dtype = native_dtype(queries);
  native.distinct = options.distinct ? 1 : 0;
  tn_result* result = nullptr;
  bridge.finish(call(&native, &result));
  return Result(result);
}

}  // namespace detail

// Reads the hits of a range search in bounded memory. It holds no lock between pages, and must not
// be used once its gallery or its queries are destroyed.
class [[nodiscard]] RangePages {
 public:
  RangePages(const tn_gallery* gallery, const MatrixView& queries, float threshold,
             SearchOptions options)
      : gallery_(gallery), queries_(queries), threshold_(threshold), options_(std::move(options)) {}

  // The number, among all, of the next page's first query.
  [[nodiscard]] std::size_t next_query() const { return next_query_; }
  // Nothing after the last page. A page answers at least one query, and has some millions of hits
  // at most.
  std::optional<Result> next() {
    if (next_query_ == queries_.rows()) return std::nullopt;
    Result page =
        detail::find(queries_, options_, [&](const tn_search_options* native, tn_result** result) {
          return TRUENEAR_CALL(tn_gallery_search_range_page)(
              gallery_, queries_.native(), next_query_, threshold_, native, result);
        });
    next_query_ += page.size();
    return page;
  }

 private:
  const tn_gallery* gallery_;
  MatrixView queries_;
  float threshold_;
  SearchOptions options_;
  std::size_t next_query_ = 0;
};

TRUENEAR_NAMESPACE_END

#endif

#ifndef TRUENEAR_CPP_NEIGHBOR_PAGES_HPP
#define TRUENEAR_CPP_NEIGHBOR_PAGES_HPP

#include <cstddef>
#include <optional>
#include <utility>

#include "call.hpp"
#include "native_options.hpp"
#include "options.hpp"
#include "result.hpp"

TRUENEAR_NAMESPACE_BEGIN

// Reads every row's neighbours in bounded memory. It holds no lock between pages, and must not be
// used once its gallery is destroyed.
class [[nodiscard]] NeighborPages {
 public:
  NeighborPages(const tn_gallery* gallery, std::size_t k, SurveyOptions options)
      : gallery_(gallery), k_(k), options_(std::move(options)) {}

  // Nothing after the last page. A page has the next rows in the gallery's order, and some millions
  // of hits at most. Throws InputError if rows were added or removed since the first.
  std::optional<Result> next() {
    if (cursor_.done != 0) return std::nullopt;
    return Result(detail::survey<tn_result>(TRUENEAR_CALL(tn_gallery_neighbors_page), options_,
                                            gallery_, k_, &cursor_));
  }
  [[nodiscard]] double share_done() const { return cursor_.share_done; }

 private:
  const tn_gallery* gallery_;
  std::size_t k_;
  SurveyOptions options_;
  tn_pair_cursor cursor_{};
};

TRUENEAR_NAMESPACE_END

#endif

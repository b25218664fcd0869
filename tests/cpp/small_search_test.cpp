// A small search that follows another allocates nothing, its result included.
#include <gtest/gtest.h>

#include <thread>
#include <truenear/truenear.hpp>

#include "support/failing_new.hpp"
#include "support/uneven.hpp"

namespace truenear::test {
namespace {

constexpr std::size_t kDim = 96;
constexpr std::size_t kRows = 4200;
constexpr std::size_t kQueries = 20;

// search(query, &result) is called twice for each query, the second time with no memory to be had.
template <class Search>
void expect_no_allocation(const Search& search) {
  const Table queries = uneven(kQueries, kDim, 2);
  const auto search_all = [&] {
    std::size_t failures = 0;
    for (std::size_t query = 0; query < kQueries; ++query) {
      tn_result* result = nullptr;
      failures += search(queries.view(query, 1).native(), &result) != TN_OK ? 1U : 0U;
      tn_result_free(result);
    }
    return failures;
  };
  ASSERT_EQ(search_all(), 0U);
  fail_allocations_beyond_scratch();
  const std::size_t failures = search_all();
  EXPECT_FALSE(allow_allocations());
  EXPECT_EQ(failures, 0U);
}

TEST(SmallSearch, AllocatesNothing) {
#ifdef TRUENEAR_CHECKS_ACCESSES
  GTEST_SKIP() << "a sanitizer must see each block, so none is kept";
#endif
  std::vector<std::string> names;
  names.reserve(kRows);
  for (std::size_t row = 0; row < kRows; ++row)
    names.push_back("long enough to need the heap " + std::to_string(row));
  const Keys some_labels(std::vector(names.begin(), names.begin() + 50));
  tn_search_options filtered{.struct_size = sizeof filtered};
  filtered.only_labels = some_labels.native();
  tn_search_options distinct{.struct_size = sizeof distinct};
  distinct.distinct = 1;

  for (const Table& rows : {gaussian(kRows, kDim, 1), uneven(kRows, kDim, 1)}) {
    Gallery gallery(kDim, Metric::cosine, {.backend = "cpu", .threads = 1});
    gallery.add(rows.view(), {.ids = names, .labels = names});
    gallery.optimize();
    for (const tn_search_options* options :
         {&filtered, &distinct, static_cast<tn_search_options*>(nullptr)}) {
      expect_no_allocation([&](const tn_matrix* query, tn_result** result) {
        return tn_gallery_search(gallery.native(), query, 10, options, result);
      });
    }
    expect_no_allocation([&](const tn_matrix* query, tn_result** result) {
      return tn_gallery_search_range(gallery.native(), query, 0.95F, nullptr, result);
    });
  }
}

// One result is freed while its thread ends, and the other by another thread afterwards.
TEST(SmallSearch, ResultMayOutliveItsThread) {
  Gallery gallery(kDim, Metric::l2, {.backend = "cpu"});
  const Table rows = gaussian(100, kDim, 1);
  gallery.add(rows.view());
  std::optional<Result> handed_on;
  std::thread([&] {
    thread_local std::optional<Result> kept_to_the_end;
    kept_to_the_end = gallery.search(rows.view(3, 1), 1);
    handed_on = gallery.search(rows.view(7, 1), 1);
  }).join();
  EXPECT_TRUE(handed_on && handed_on->ids() == Keys(std::vector<std::int64_t>{7}));
}

}  // namespace
}  // namespace truenear::test

// Running out of memory at any point is an error that leaves the gallery as it was.
#include <gtest/gtest.h>
#include <sys/resource.h>

#include <fstream>

#include "base/scope_exit.hpp"
#include "support/assertions.hpp"
#include "support/builder_thread.hpp"
#include "support/child_process.hpp"
#include "support/configurations.hpp"
#include "support/environment.hpp"
#include "support/failing_new.hpp"
#include "support/uneven.hpp"

namespace truenear::test {
namespace {

constexpr std::size_t kDim = 8;
constexpr std::size_t kRows = 60;

// What a caller can see, the search included: it alone reads the codes.
struct State {
  explicit State(const Gallery& gallery)
      : State(gallery, gallery.search(gaussian(2, kDim, 9).view())) {}
  State(const Gallery& gallery, const Result& result)
      : contents(gallery),
        by_id(gallery.get(contents.ids)),
        metadata(gallery.get_metadata(contents.ids)),
        columns(gallery.columns()),
        annex(gallery.annex().rows()),
        next_id(gallery.next_id()),
        best_ids(result.ids()),
        best_scores(result.scores().begin(), result.scores().end()) {}
  bool operator==(const State&) const = default;

  Contents contents;
  Contents by_id;
  Value metadata;
  Value columns;
  Contents annex;
  std::uint64_t next_id;
  Keys best_ids;
  std::vector<float> best_scores;
};

// The parameter tells whether ids and labels are strings.
class OutOfMemory : public testing::TestWithParam<bool> {
 protected:
  static Keys keys(std::size_t first, std::size_t count) {
    std::vector<Key> list;
    for (std::size_t i = first; i < first + count; ++i) {
      list.push_back(GetParam() ? Key("long enough to need the heap " + std::to_string(i))
                                : Key(i));
    }
    return list;
  }

  [[nodiscard]] Gallery make_gallery(std::size_t rows) const {
    Gallery gallery(kDim, Metric::cosine, {.backend = "cpu"});
    gallery.add(gaussian(rows, kDim, 1).view(), {.ids = keys(0, rows), .labels = keys(0, rows)});
    gallery.annex().promote(gaussian(provisional, kDim, 3).view(), keys(kRows - 2, provisional));
    return gallery;
  }

  // Fails the call's first allocation, then its second, and so on until it needs no more. Each try
  // has a new gallery, because room left over from an earlier one would hide allocations.
  template <typename Call>
  void fail_every_allocation(std::size_t rows, const Call& call) const {
    Gallery undisturbed = make_gallery(rows);
    const State before(undisturbed);
    ASSERT_EQ(call(undisturbed.native()), TN_OK);
    const State after(undisturbed);

    for (std::int64_t allowed = 0;; ++allowed) {
      SCOPED_TRACE("allocation " + std::to_string(allowed));
      Gallery gallery = make_gallery(rows);
      fail_allocations_after(allowed);
      const tn_status status = call(gallery.native());
      const bool ran_out = allow_allocations();
      if (status != TN_OK) {
        ASSERT_EQ(status, TN_ERROR_MEMORY) << tn_last_error();
        ASSERT_TRUE(State(gallery) == before);
        ASSERT_EQ(call(gallery.native()), TN_OK) << tn_last_error();
      }
      ASSERT_TRUE(State(gallery) == after);
      if (!ran_out) {
        ASSERT_GT(allowed, 0) << "no allocation was made to fail";
        return;
      }
    }
  }

  std::size_t provisional = 0;  // rows that each gallery starts with in its annex
  const Table batch = gaussian(kRows, kDim, 2);
  const MatrixView vectors = batch.view();
  const Keys new_labels = keys(1000, kRows);
};

TEST_P(OutOfMemory, Add) {
  const Keys ids = keys(5000, kRows);
  // The batch starts a gallery, joins a few rows, and crosses a power of two.
  for (const std::size_t rows : {std::size_t{0}, kRows, std::size_t{250}}) {
    fail_every_allocation(rows, [&](tn_gallery* gallery) {
      return tn_gallery_add(gallery, vectors.native(), GetParam() ? ids.native() : nullptr,
                            new_labels.native(), nullptr, nullptr);
    });
  }
}

TEST_P(OutOfMemory, Metadata) {
  const Keys known = keys(0, 3);
  const MatrixView three = batch.view(0, 3);
  const Value rows =
      Value::list({{{"name", "long enough to need the heap"}}, {}, {{"tags", Value::list({"a"})}}});
  const tn_write_options options{.struct_size = sizeof(options), .metadata = rows.native()};
  fail_every_allocation(kRows, [&](tn_gallery* gallery) {
    return tn_gallery_upsert(gallery, three.native(), known.native(), nullptr, &options);
  });
  fail_every_allocation(kRows, [&](tn_gallery* gallery) {
    return tn_gallery_update_metadata(gallery, known.native(), rows.native(), nullptr);
  });
}

TEST_P(OutOfMemory, Upsert) {
  const Keys half_known = keys(kRows / 2, kRows);
  for (const tn_keys* labels : {new_labels.native(), static_cast<const tn_keys*>(nullptr)}) {
    fail_every_allocation(kRows, [&](tn_gallery* gallery) {
      return tn_gallery_upsert(gallery, vectors.native(), half_known.native(), labels, nullptr);
    });
  }
}

TEST_P(OutOfMemory, Relabel) {
  const Keys ids = keys(0, kRows);
  fail_every_allocation(kRows, [&](tn_gallery* gallery) {
    return tn_gallery_relabel(gallery, ids.native(), new_labels.native(), nullptr);
  });
}

TEST_P(OutOfMemory, Remove) {
  const Keys most = keys(3, 290);
  fail_every_allocation(
      300, [&](tn_gallery* gallery) { return tn_gallery_remove(gallery, most.native(), nullptr); });
}

TEST_P(OutOfMemory, SearchAndGet) {
  const Keys some = keys(5, 40);
  const tn_search_options options{sizeof options, some.native(), some.native(), nullptr, {}, 0};
  fail_every_allocation(kRows, [&](tn_gallery* gallery) {
    tn_result* best = nullptr;
    tn_result* near = nullptr;
    tn_rows* rows = nullptr;
    const tn_matrix queries = tn_dense(batch.values.data(), 5, kDim);
    tn_status status = tn_gallery_search(gallery, &queries, 5, &options, &best);
    if (status == TN_OK) status = tn_gallery_search_range(gallery, &queries, 0, nullptr, &near);
    if (status == TN_OK)
      status = tn_gallery_get(gallery, some.native(), TN_GET_VECTORS | TN_GET_IDS | TN_GET_LABELS,
                              &rows);
    tn_result_free(best);
    tn_result_free(near);
    tn_rows_free(rows);
    return status;
  });
}

TEST_P(OutOfMemory, Promote) {
  const tn_matrix few = tn_dense(batch.values.data(), 6, kDim);
  const Keys labels = make_gallery(kRows).identify(batch.view(0, 6), -1).labels();
  const tn_promotion_policy lenient{sizeof lenient, -1, 0, 1, 0};
  for (const tn_promotion_policy* policy : {&lenient, static_cast<decltype(&lenient)>(nullptr)}) {
    for (provisional = 0; provisional <= 4; provisional += 4) {
      fail_every_allocation(kRows, [&](tn_gallery* gallery) {
        return tn_annex_promote(gallery, &few, nullptr, labels.native(), policy, nullptr, nullptr);
      });
    }
  }
}

TEST_P(OutOfMemory, CommitTheAnnex) {
  provisional = 10;
  fail_every_allocation(kRows,
                        [](tn_gallery* gallery) { return tn_annex_commit(gallery, nullptr); });
}

// Makes a call whose last argument receives its output, and frees that.
template <typename Call, typename Output, typename... Arguments>
tn_status discard(Call call, void (*release)(Output*), Arguments... arguments) {
  Output* output = nullptr;
  const tn_status status = call(arguments..., &output);
  release(output);
  return status;
}

TEST_P(OutOfMemory, IdentifyAndSurveys) {
  provisional = 4;
  const tn_matrix copies{batch.values.data(), 4, kDim, 0, 1};
  const tn_search_options search{sizeof search, nullptr, nullptr, nullptr, {}, 1};
  const tn_identify_options identify{sizeof identify, nullptr, nullptr, nullptr, {}, 0, 1};
  const tn_matrix one = tn_dense(batch.values.data(), 1, kDim);
  fail_every_allocation(70, [&](tn_gallery* gallery) {
    return discard(tn_gallery_search, tn_result_free, gallery, &one, 65U, &search);
  });
  fail_every_allocation(6, [&](tn_gallery* gallery) {
    return discard(tn_gallery_identify, tn_matches_free, gallery, &copies, -1.0F, &identify);
  });
  fail_every_allocation(6, [](tn_gallery* gallery) {
    tn_status status = discard(tn_gallery_calibrate, tn_calibration_free, gallery, 0.5, nullptr);
    if (status == TN_OK)
      status = discard(tn_gallery_pairs, tn_pairs_free, gallery, 0.0F, nullptr, nullptr);
    if (status == TN_OK)
      status = discard(tn_gallery_neighbors, tn_result_free, gallery, 2U, nullptr);
    if (status == TN_OK)
      status = discard(tn_gallery_cluster, tn_clusters_free, gallery, 0.0F, 3U, nullptr);
    return status;
  });
}

INSTANTIATE_TEST_SUITE_P(StringKeys, OutOfMemory, testing::Bool());

TEST(OutOfMemoryOnWorkers, SearchFailsOrIsRight) {
  const Problem problem = make_problem("gaussian", Metric::l2, {30000, 6, 128}, 1);
  const Answers wanted = top(rank_all(problem), 10);
  const MatrixView queries = problem.queries.view();
  Gallery gallery(queries.dim(), problem.metric, {.threads = 3});
  gallery.add(problem.rows.view());
  ASSERT_GT(gallery.search(queries).stats().threads, 1U);

  bool ran_out = true;
  for (std::int64_t allowed = 0; ran_out; ++allowed) {
    tn_result* result = nullptr;
    fail_allocations_after(allowed);
    const tn_status status =
        tn_gallery_search(gallery.native(), queries.native(), 10, nullptr, &result);
    ran_out = allow_allocations();
    if (status == TN_OK) {
      ASSERT_TRUE(same_bits(Result(result), wanted));
    } else {
      ASSERT_EQ(status, TN_ERROR_MEMORY) << tn_last_error();
    }
  }
}

// Building allocates thousands of times, so after the first few, failures come ever further apart.
class OutOfMemoryInLayouts : public testing::Test {
 protected:
  OutOfMemoryInLayouts() {
    set_log_callback([this](LogLevel level, std::string_view /*message*/) {
      warnings += level == LogLevel::warn ? 1 : 0;
    });
  }
  ~OutOfMemoryInLayouts() override { set_log_callback(nullptr); }

  static std::int64_t after(std::int64_t allowed) { return allowed + 1 + allowed / 6; }

  [[nodiscard]] Gallery make_gallery(std::size_t threads) const {
    Gallery gallery(problem.rows.dim, problem.metric, {.backend = "cpu", .threads = threads});
    gallery.add(problem.rows.view());
    return gallery;
  }

  [[nodiscard]] bool is_laid_out(const Gallery& gallery) const {
    const Result result = gallery.search(problem.queries.view(), 1);
    EXPECT_TRUE(same_bits(result, wanted));
    return result.stats().codes_read < 0.5;
  }

  const Problem problem = uneven_problem(Metric::l2, {4200, 40, 40});
  const Answers wanted = top(rank_all(problem), 1);
  int warnings = 0;
};

TEST_F(OutOfMemoryInLayouts, OptimizeFailsAndCanBeTriedAgain) {
  for (std::int64_t allowed = 0;; allowed = after(allowed)) {
    SCOPED_TRACE("allocation " + std::to_string(allowed));
    Gallery gallery = make_gallery(2);
    fail_allocations_after(allowed);
    const tn_status status = tn_gallery_optimize(gallery.native(), nullptr);
    const bool ran_out = allow_allocations();
    if (status != TN_OK) {
      ASSERT_EQ(status, TN_ERROR_MEMORY) << tn_last_error();
      ASSERT_FALSE(is_laid_out(gallery));
      gallery.optimize();
    }
    ASSERT_TRUE(is_laid_out(gallery));
    if (!ran_out) {
      ASSERT_GT(allowed, 10);
      return;
    }
  }
}

TEST_F(OutOfMemoryInLayouts, BackgroundWarnsOnceAndTriesAgainLater) {
  for (std::int64_t allowed = 0;; allowed = after(after(allowed))) {
    SCOPED_TRACE("allocation " + std::to_string(allowed));
    Gallery gallery = make_gallery(1);
    // The transaction holds the builder back until it alone allocates.
    ASSERT_EQ(tn_gallery_begin(gallery.native(), nullptr), TN_OK);
    const std::string builder = start_builder(gallery, problem.queries.view());
    fail_allocations_after(allowed);
    const bool has_ended = tn_gallery_rollback(gallery.native()) == TN_OK && comes_to_end(builder);
    const bool ran_out = allow_allocations();
    ASSERT_TRUE(has_ended);
    warnings = 0;
    ASSERT_EQ(is_laid_out(gallery), !ran_out);
    ASSERT_TRUE(eventually([&] { return is_laid_out(gallery); }));
    ASSERT_EQ(warnings, ran_out ? 1 : 0);
    if (!ran_out) {
      ASSERT_GT(allowed, 10);
      return;
    }
  }
}

TEST(Scores, AllocateNothingOnCpu) {
  // Starts the pool's threads, which is the one thing that may allocate.
  const Table warm_up = gaussian(1000, 64, 1);
  ASSERT_EQ(search(warm_up.view(), warm_up.view(), 1, Metric::dot, {.threads = 3}).stats().threads,
            3U);

  for (const Configuration& configuration : cpu_configurations()) {
    if (!configuration.obstacle.empty()) continue;
    const ScopedVariable isa("TRUENEAR_ISA", configuration.isa);
    for (const Metric metric : kMetrics) {
      for (const Shape shape : {Shape{40, 1, 9}, Shape{2000, 8, 300}, Shape{300, 300, 70}}) {
        Problem problem = make_problem("gaussian", metric, shape, 1);
        Gallery gallery(shape.dim, metric, {.backend = "cpu", .threads = 3});
        const Keys removed = gallery.add(problem.queries.row(0));
        gallery.add(problem.rows.view());
        gallery.remove(removed);
        // A query that is also a row needs the defined score.
        std::ranges::copy(problem.rows.row(0), problem.queries.values.begin());
        std::vector<float> out(shape.queries * shape.rows);

        fail_allocations_after(0);
        const core::ScopeExit stop([] { allow_allocations(); });
        gallery.scores(problem.queries.view(), out);
        EXPECT_FALSE(allow_allocations()) << configuration << ", " << problem.description;
        EXPECT_EQ(first_inaccurate(problem, out.data(), shape.rows), "");
      }
    }
  }
}

// Large blocks are mapped, out of the reach of operator new.
TEST(OutOfAddressSpace, AddChangesNothing) {
  if (kSanitized) GTEST_SKIP() << "sanitizers need unlimited address space";
  EXPECT_TRUE(passes_in_child([] {
    constexpr std::size_t kWide = 1024;
    const Table rows = gaussian(10, kWide, 1);
    Gallery gallery(kWide, Metric::l2, {.threads = 2});
    gallery.add(rows.view());
    const Contents before(gallery);

    rlim_t pages = 0;
    ASSERT_TRUE(std::ifstream("/proc/self/statm") >> pages);
    const rlim_t bytes = pages * static_cast<rlim_t>(getpagesize()) + (rlim_t{128} << 20U);
    const rlimit limit{bytes, bytes};
    ASSERT_EQ(setrlimit(RLIMIT_AS, &limit), 0);

    EXPECT_THROW(gallery.add(MatrixView::strided(rows.values.data(), 100000, kWide, 0)),
                 MemoryError);
    EXPECT_EQ(Contents(gallery), before);
    EXPECT_EQ(gallery.add(rows.row(0)), Keys{10});
    EXPECT_TRUE(same_bits(gallery.search(rows.row(0), 2), {{{0, 0}, {10, 0}}}));
  }));
}

}  // namespace
}  // namespace truenear::test

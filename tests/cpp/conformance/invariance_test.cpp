// The bits do not depend on how a search is asked for.
#include <cfenv>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

#include "base/float_environment.hpp"
#include "conformance/fixture.hpp"

namespace truenear::test {
namespace {

TEST_P(Conformance, SameBitsInEveryBatch) {
  const Problem problem = make_problem("gaussian", Metric::cosine, {300, 1024, 33}, 1);
  const Gallery gallery = make_gallery(problem.rows.view(), problem.metric);
  const Answers all = top(rank_all(problem), 10);
  for (const std::size_t count : {1U, 19U, 20U, 1024U}) {
    Answers wanted = all;
    wanted.resize(count);
    EXPECT_TRUE(same_bits(gallery.search(problem.queries.view(0, count)), wanted)) << count;
  }
}

TEST_P(Conformance, SameBitsOnAnyNumberOfThreads) {
  for (std::uint64_t seed = 0; seed < seed_count(); ++seed) {
    // One query makes the threads share the rows, and many let them share the queries.
    for (const Problem& problem : {make_problem("many_ties", Metric::l2sq, {40000, 1, 128}, seed),
                                   make_problem("gaussian", Metric::dot, {3000, 70, 64}, seed)}) {
      const Answers ranking = rank_all(problem);
      const float threshold = ranking[0][50].score;
      for (const std::size_t threads : {1U, 2U, 3U, 17U}) {
        SCOPED_TRACE(problem.description + ", threads " + std::to_string(threads));
        const Gallery gallery = make_gallery(problem.rows.view(), problem.metric, threads);
        const Result result = gallery.search(problem.queries.view(), 25);
        EXPECT_TRUE(same_bits(result, top(ranking, 25)));
        EXPECT_LE(result.stats().threads, threads);
        // A plug-in may ask to be called from one thread.
        if (GetParam().backend == "cpu") {
          EXPECT_EQ(result.stats().threads > 1, threads > 1);
        }
        EXPECT_TRUE(same_bits(gallery.search_range(problem.queries.view(), threshold),
                              within(ranking, problem.metric, threshold)));
      }
    }
  }
}

TEST_P(Conformance, SameBitsInAnyInsertionOrder) {
  for (std::uint64_t seed = 0; seed < seed_count(); ++seed) {
    Random random(seed);
    for (const std::string& kind : data_kinds()) {
      const Problem problem = make_problem(kind, kMetrics[random.below(4)], {700, 3, 21}, seed);
      const std::vector<std::size_t> order = random.permutation(problem.rows.size());
      const Table rows = problem.rows.pick(order);
      Gallery gallery = make_gallery(rows.dim, problem.metric);
      for (std::size_t first = 0; first < rows.size();) {
        const std::size_t count = std::min(1 + random.below(200), rows.size() - first);
        gallery.add(rows.view(first, count), {.ids = std::span(order).subspan(first, count)});
        first += count;
      }
      EXPECT_TRUE(same_bits(gallery.search(problem.queries.view()), top(rank_all(problem), 10)))
          << problem.description;
    }
  }
}

// Puts the thread in an unusual floating-point mode, as audio and game code does.
class ScopedFloatMode {
 public:
  ScopedFloatMode(int rounding, bool flush_to_zero) {
    std::fesetround(rounding);
#if defined(__x86_64__)
    constexpr unsigned kFlushInputsAndOutputs = 0x8040;
    if (flush_to_zero) _mm_setcsr(_mm_getcsr() | kFlushInputsAndOutputs);
#else
    static_cast<void>(flush_to_zero);
#endif
  }
  ScopedFloatMode(const ScopedFloatMode&) = delete;
  ScopedFloatMode& operator=(const ScopedFloatMode&) = delete;
  ~ScopedFloatMode() { std::fesetround(FE_TONEAREST); }

  // Tells the modes apart by what they do.
  static std::array<float, 3> probe() {
    volatile float one = 1;
    volatile float tiny = 1e-30F;
    return {one + tiny, one - tiny, tiny * 1e-10F * 1e30F};
  }

 private:
  // mingw-w64's fesetenv would leave the rounding of SSE as it is.
  core::DefaultFloatEnvironment puts_back_the_mode_;
};

TEST_P(Conformance, SameBitsInAnyFloatingPointModeOfTheCaller) {
  for (const char* kind : {"gaussian", "denormals", "denormal_scores", "denormal_rows"}) {
    for (const Metric metric : kMetrics) {
      const Problem problem = make_problem(kind, metric, {300, 5, 20}, 1);
      const Answers ranking = rank_all(problem);
      const float threshold = ranking[0][20].score;
      const Answers in_range = within(ranking, metric, threshold);
      for (const int rounding : {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO}) {
        SCOPED_TRACE(problem.description + ", rounding " + std::to_string(rounding));
        const ScopedFloatMode mode(rounding, rounding == FE_TONEAREST);
        const auto before = ScopedFloatMode::probe();
        const Gallery gallery = make_gallery(problem.rows.view(), metric);
        EXPECT_TRUE(same_bits(gallery.search(problem.queries.view()), top(ranking, 10)));
        EXPECT_TRUE(same_bits(gallery.search_range(problem.queries.view(), threshold), in_range));
        EXPECT_EQ(ScopedFloatMode::probe(), before) << "the caller's mode was not put back";
      }
    }
  }
}

}  // namespace
}  // namespace truenear::test

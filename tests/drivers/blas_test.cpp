// The blas plug-in where the loader finds only the library that TRUENEAR_TEST_BLAS names.
#include <dlfcn.h>

#include "support/assertions.hpp"
#include "support/environment.hpp"

namespace truenear::test {
namespace {

TEST(SimulatedBlas, IsFoundByItsNameAndGivenWideIntegers) {
  const char* name = std::getenv("TRUENEAR_TEST_BLAS");
  ASSERT_NE(name, nullptr) << "run this through CTest";
  const ScopedVariable no_choice("TRUENEAR_BLAS_LIBRARY", nullptr);
  const Problem problem = make_problem("gaussian", Metric::dot, {300, 5, 24}, 1);
  Gallery gallery(problem.rows.dim, problem.metric, {.backend = "blas"});
  gallery.add(problem.rows.view());
  EXPECT_TRUE(same_bits(gallery.search(problem.queries.view()), top(rank_all(problem), 10)));
  EXPECT_TRUE(accurate(gallery.scores(problem.queries.view()), problem));
  EXPECT_NE(dlopen(name, RTLD_NOW | RTLD_NOLOAD), nullptr);
}

}  // namespace
}  // namespace truenear::test

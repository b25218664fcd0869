#include "conformance/fixture.hpp"

namespace truenear::test {
namespace {

// Whatever the library lists, so that a plug-in on TRUENEAR_PLUGIN_PATH is tested like our own.
std::vector<Configuration> configurations() {
  std::vector<Configuration> all = cpu_configurations();
  for (const Backend& backend : backends()) {
    if (backend.name != "cpu") all.push_back({backend.name, nullptr, backend.reason});
  }
  for (const std::string& name : required_backends()) {
    if (std::ranges::count(all, name, &Configuration::backend) == 0) {
      all.push_back({name, nullptr, "no such plug-in was found"});
    }
  }
  return all;
}

}  // namespace

void Conformance::SetUp() { check_runnable(GetParam()); }

Gallery Conformance::make_gallery(std::size_t dim, Metric metric, std::size_t threads) {
  const ScopedVariable isa("TRUENEAR_ISA", GetParam().isa);
  return Gallery(dim, metric, {.backend = GetParam().backend, .threads = threads});
}

Gallery Conformance::make_gallery(const MatrixView& rows, Metric metric, std::size_t threads) {
  Gallery gallery = make_gallery(rows.dim(), metric, threads);
  gallery.add(rows);
  return gallery;
}

void Conformance::expect_exact(const Problem& problem) {
  SCOPED_TRACE(problem.description);
  const Answers ranking = rank_all(problem);
  const MatrixView queries = problem.queries.view();
  const Gallery gallery = make_gallery(problem.rows.view(), problem.metric);

  for (const std::size_t k : {1U, 10U, 67U}) {
    EXPECT_TRUE(same_bits(gallery.search(queries, k), top(ranking, k))) << "k = " << k;
  }
  // The threshold is a row's own score, where an error of one bit shows.
  const float threshold = ranking.back()[problem.rows.size() / 8].score;
  EXPECT_TRUE(same_bits(gallery.search_range(queries, threshold),
                        within(ranking, problem.metric, threshold)));
}

INSTANTIATE_TEST_SUITE_P(Backends, Conformance, testing::ValuesIn(configurations()),
                         testing::PrintToStringParamName());

TEST_P(Conformance, RunsWhatWasAskedFor) {
  const Gallery gallery = make_gallery(gaussian(100, 64, 1).view(), Metric::dot);
  EXPECT_EQ(gallery.backend(), GetParam().backend);
  if (GetParam().isa != nullptr) {
    const std::string kernel = gallery.search(gaussian(1, 64, 2).view()).stats().kernel;
    EXPECT_NE(kernel.find(GetParam().isa), std::string::npos) << kernel;
  }
}

}  // namespace truenear::test

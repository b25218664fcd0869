// Answers keep the oracle's bits where layouts are scanned.
#include <fstream>
#include <set>
#include <tuple>

#include "conformance/fixture.hpp"
#include "support/temporary_folder.hpp"
#include "support/uneven.hpp"

namespace truenear::test {
namespace {

constexpr std::size_t kDim = 97;
constexpr std::size_t kRows = 4200;  // the last 40 are outside the layout
constexpr std::size_t kQueries = 21;
// Of these rows' codes, a search for the best row reads more without a layout, and less with one.
constexpr double kShareOfALayout = 0.5;

// The first query is like the rows. Among the others are strangers, rows and a very short one.
Problem mixed_problem(Metric metric, std::size_t rows = kRows, std::size_t dim = kDim) {
  Problem problem = uneven_problem(metric, {rows, kQueries, dim});
  const Table strangers = gaussian(kQueries, dim, 5);
  for (std::size_t query = 1; query < kQueries; query += 5) {
    std::ranges::copy(strangers.row(query), &problem.queries.values[query * dim]);
    std::ranges::copy(problem.rows.row(rows - query * 31),
                      &problem.queries.values[(query + 1) * dim]);
  }
  std::fill_n(&problem.queries.values[3 * dim], dim, 1e-30F);
  return problem;
}

double share_read(const Gallery& gallery, const Problem& problem) {
  return gallery.search(problem.queries.view(0, 1), 1).stats().codes_read;
}

void lay_out(Gallery& gallery, const Problem& problem) {
  gallery.optimize();
  EXPECT_LT(share_read(gallery, problem), kShareOfALayout) << problem.description;
}

Answers with_ids(const Answers& ranking, std::size_t first, std::size_t end) {
  return only(ranking, [=](std::size_t id) { return id >= first && id < end; });
}

void expect_searches(const Gallery& gallery, const Problem& problem, const Answers& ranking,
                     const SearchOptions& options = {}) {
  for (const std::size_t count : {std::size_t{1}, std::size_t{6}, problem.queries.size()}) {
    SCOPED_TRACE(problem.description + ", " + std::to_string(count) + " queries");
    const MatrixView queries = problem.queries.view(0, count);
    const Answers some(ranking.begin(), ranking.begin() + static_cast<std::ptrdiff_t>(count));
    for (const std::size_t k : {1U, 10U, 70U}) {
      EXPECT_TRUE(same_bits(gallery.search(queries, k, options), top(some, k))) << "k = " << k;
    }
    // The threshold is a row's own score, where an error of one bit shows.
    const float threshold = ranking[0][std::min<std::size_t>(30, ranking[0].size() / 2)].score;
    EXPECT_TRUE(same_bits(gallery.search_range(queries, threshold, options),
                          within(some, problem.metric, threshold)));
  }
}

class Layouts : public Conformance {
 private:
  ScopedVariable isa_{"TRUENEAR_ISA", GetParam().isa};  // for files
};

const GalleryOptions kOnCpu{.backend = "cpu", .threads = 1};

INSTANTIATE_TEST_SUITE_P(Kernels, Layouts, testing::ValuesIn(cpu_configurations()),
                         testing::PrintToStringParamName());

TEST_P(Layouts, AreBuiltAndScanned) {
  const Problem problem = mixed_problem(Metric::l2);
  const Answers ranking = rank_all(problem);
  Gallery gallery = make_gallery(problem.rows.view(), problem.metric, 1);
  EXPECT_GT(share_read(gallery, problem), kShareOfALayout);
  lay_out(gallery, problem);
  EXPECT_TRUE(same_bits(gallery.search(problem.queries.view()), top(ranking, 10)));
  EXPECT_TRUE(same_bits(gallery.search(problem.queries.view(0, 1)), top({ranking[0]}, 10)));
}

TEST_P(Layouts, ServeEverySearch) {
  Labels labels;
  for (std::size_t id = 0; id < kRows; ++id) labels.emplace_back(id % 3 == 0 ? 0 : id % 200);
  for (const Metric metric : kMetrics) {
    const Problem problem = mixed_problem(metric);
    const Answers ranking = rank_all(problem);
    Gallery gallery = make_gallery(kDim, metric, metric == Metric::l2sq ? 3 : 1);
    gallery.add(problem.rows.view(), {.labels = labels});
    lay_out(gallery, problem);
    expect_searches(gallery, problem, ranking);
    EXPECT_TRUE(same_bits(gallery.search(problem.queries.view(0, 1), SIZE_MAX), {ranking[0]}));
    EXPECT_TRUE(accurate(gallery.scores(problem.queries.view()), problem));

    const Answers best = distinct(ranking, labels);
    expect_searches(gallery, problem, best, {.distinct = true});
    const float threshold = best[0][0].score;
    const Matches matches = gallery.identify(problem.queries.view(), threshold);
    for (std::size_t query = 0; query < kQueries; ++query) {
      const Match match = matches[query];
      const bool passes = !better(metric, threshold, best[query][0].score);
      EXPECT_EQ(match.reason, passes ? Reason::match : Reason::threshold);
      if (!passes) continue;
      EXPECT_EQ((Entry{match.id.integer(), match.score}), best[query][0]);
      EXPECT_EQ(match.runner_up_score, best[query][1].score);
    }
  }
}

TEST_P(Layouts, ServeFiltersByEveryRoute) {
  const Problem problem = mixed_problem(Metric::cosine, 8300);
  const Answers ranking = rank_all(problem);
  Gallery gallery = make_gallery(problem.rows.view(), problem.metric, 2);
  lay_out(gallery, problem);
  constexpr std::size_t kMany = 400;
  const MatrixView copies = MatrixView::strided(problem.queries.values.data(), kMany, kDim, 0);
  std::set<std::string> routes;
  for (const std::size_t count : {8000U, 4000U, 200U, 3U}) {
    SCOPED_TRACE(std::to_string(count) + " eligible rows");
    std::vector<std::size_t> ids = Random(count).permutation(problem.rows.size());
    ids.resize(count);
    if (count == 3) ids = {17, 8260, 8299};  // the last two are outside the layout
    std::vector<char> is_eligible(problem.rows.size());
    for (const std::size_t id : ids) is_eligible[id] = 1;
    const Answers wanted = only(ranking, [&](std::size_t id) { return is_eligible[id] != 0; });
    const SearchOptions options{.only_ids = Keys(ids)};
    expect_searches(gallery, problem, wanted, options);

    // Gathered rows are read to their ends here, since no layout brings their variance forward.
    const double share = static_cast<double>(count) / static_cast<double>(problem.rows.size());
    for (const MatrixView& queries : {problem.queries.view(0, 1), copies}) {
      const Result result = gallery.search(queries, 2, options);
      EXPECT_TRUE(same_bits(result, Answers(queries.rows(), top({wanted[0]}, 2)[0])));
      const double read = result.stats().codes_read / share;
      routes.insert(read == 0 ? "unseen" : read > 0.7 && read < 1.3 ? "gathered" : "in place");
    }
  }
  EXPECT_EQ(routes.size(), 3U);
}

using Link = std::tuple<std::int64_t, std::int64_t, float>;

void collect(const Pairs& pairs, std::vector<Link>& links) {
  for (const Pair& pair : pairs)
    links.emplace_back(pair.left_id.integer(), pair.right_id.integer(), pair.score);
  std::ranges::sort(links);
}

// The oracle checks every hundredth row. Rows of an open transaction get no layout, so the rest are
// compared with what their plain codes give.
TEST_P(Layouts, ServeSurveys) {
  constexpr std::size_t kStride = 100;
  Problem problem = uneven_problem(Metric::l2, {kRows, 1, 40});
  std::vector<std::size_t> checked;
  for (std::size_t row = 0; row < kRows; row += kStride) checked.push_back(row);
  problem.queries = problem.rows.pick(checked);
  Answers others = rank_all(problem);
  for (Answer& answer : others) answer.erase(answer.begin());
  std::vector<float> nearest;
  for (const Answer& answer : others) nearest.push_back(answer[0].score);
  std::ranges::sort(nearest);
  const float threshold = nearest[nearest.size() / 3];
  Labels labels;
  for (std::size_t id = 0; id < kRows; ++id) labels.emplace_back(id % 7);

  Gallery gallery = make_gallery(problem.rows.dim, problem.metric, 2);
  Transaction scope = gallery.transaction();
  gallery.add(problem.rows.view(), {.labels = labels});
  const Clusters plain = gallery.cluster(threshold);
  std::vector<Link> paged;
  PairPages pages = gallery.iter_pairs(threshold);
  collect(pages.next().value(), paged);
  ASSERT_LT(pages.share_done(), 1);
  ASSERT_GT(share_read(gallery, problem), kShareOfALayout);
  scope.commit();
  lay_out(gallery, problem);
  while (const std::optional<Pairs> page = pages.next()) collect(*page, paged);

  std::vector<Link> whole;
  collect(gallery.pairs(threshold), whole);
  EXPECT_TRUE(whole == paged);
  Answers near(checked.size());
  for (const Pair& pair : gallery.pairs(threshold)) {
    const auto note = [&](std::int64_t id, std::int64_t other) {
      const auto row = static_cast<std::size_t>(id);
      if (row % kStride == 0) near[row / kStride].push_back({other, pair.score});
    };
    note(pair.left_id.integer(), pair.right_id.integer());
    note(pair.right_id.integer(), pair.left_id.integer());
  }
  EXPECT_TRUE(same_bits(near, within(others, problem.metric, threshold)));

  const Clusters clusters = gallery.cluster(threshold);
  EXPECT_GT(clusters.cluster_count(), 1U);
  EXPECT_TRUE(std::ranges::equal(clusters.clusters(), plain.clusters()));
  EXPECT_TRUE(std::ranges::equal(clusters.core(), plain.core()));

  const Answers graph = answers(gallery.neighbors(3));
  const Calibration calibration = gallery.calibrate(0.125);
  for (std::size_t index = 0; index < checked.size(); ++index) {
    const std::size_t row = checked[index];
    const Answer& wanted = others[index];
    EXPECT_EQ(graph[row], Answer(wanted.begin(), wanted.begin() + 3));
    const auto is_own = [&](const Entry& entry) { return entry.id % 7 == labels[row]; };
    EXPECT_EQ(calibration.own_scores()[row], std::ranges::find_if(wanted, is_own)->score);
    EXPECT_EQ((Entry{calibration.other_ids()[row].integer(), calibration.other_scores()[row]}),
              *std::ranges::find_if_not(wanted, is_own));
  }
}

TEST_P(Layouts, FollowAppendsRollbacksAndRemovals) {
  // The second segment gets three times the room of the first.
  constexpr std::size_t kFirst = 1536;
  constexpr std::size_t kLate = 700;
  Problem problem = mixed_problem(Metric::l2sq, kRows + kLate);
  // Stale codes would hide the best rows.
  std::ranges::copy(problem.queries.values, &problem.rows.values[kRows * kDim]);
  const Answers ranking = rank_all(problem);
  Gallery gallery = make_gallery(problem.rows.view(0, kFirst), problem.metric, 1);
  gallery.add(problem.rows.view(kFirst, kRows - kFirst));

  Transaction abandoned = gallery.transaction();
  const Table passing = gaussian(300, kDim, 7);
  const Keys passing_ids = gallery.add(passing.view());
  lay_out(gallery, problem);
  EXPECT_EQ(gallery.search(passing.view(), 1).ids(), passing_ids);
  abandoned.rollback();
  EXPECT_LT(share_read(gallery, problem), kShareOfALayout);
  expect_searches(gallery, problem, with_ids(ranking, 0, kRows));

  gallery.add(problem.rows.view(kRows, kLate));
  expect_searches(gallery, problem, ranking);
  gallery.remove(Keys::consecutive(0, 1000));
  expect_searches(gallery, problem, with_ids(ranking, 1000, kRows + kLate));
  lay_out(gallery, problem);
  gallery.remove(Keys::consecutive(kRows - 100, kLate + 100));  // the segments are rewritten
  expect_searches(gallery, problem, with_ids(ranking, 1000, kRows - 100));
}

TEST_P(Layouts, CoverTheAnnex) {
  const Problem problem = mixed_problem(Metric::cosine, 5000);
  const Answers ranking = rank_all(problem);
  // A large annex is most of what a search reads, and so needs a layout of its own.
  for (const std::size_t permanent : {4900U, 500U}) {
    const std::size_t provisional = problem.rows.size() - permanent;
    Gallery gallery = make_gallery(kDim, problem.metric, 1);
    gallery.add(problem.rows.view(0, permanent), {.labels = Keys::consecutive(0, permanent)});
    gallery.annex().promote(problem.rows.view(permanent, provisional),
                            Keys::consecutive(0, provisional));
    lay_out(gallery, problem);
    expect_searches(gallery, problem, ranking);
    gallery.annex().clear();
    expect_searches(gallery, problem, with_ids(ranking, 0, permanent));
  }
}

TEST_P(Layouts, OfSeveralSegmentsShareABasisOrDoNot) {
  constexpr std::array<std::size_t, 4> kStarts{0, 1088, 4352, 6500};
  for (const bool differ : {false, true}) {
    Problem problem = mixed_problem(differ ? Metric::dot : Metric::l2, kStarts.back());
    for (std::size_t row = kStarts[2]; differ && row < kStarts[3]; ++row) {
      float* values = &problem.rows.values[row * kDim];
      std::rotate(values, values + kDim / 2, values + kDim);
    }
    Gallery gallery = make_gallery(kDim, problem.metric, 3);
    for (std::size_t index = 0; index < 3; ++index)
      gallery.add(problem.rows.view(kStarts[index], kStarts[index + 1] - kStarts[index]));
    lay_out(gallery, problem);
    expect_searches(gallery, problem, rank_all(problem));
  }
}

// The GPU back ends hold the same codes as cpu. The last segment has a basis of its own, and ends
// in rows that are outside its layout.
TEST_P(Conformance, ScansTheLayoutsOfAFileAndItsOwn) {
  constexpr std::array<std::size_t, 3> kStarts{0, 4352, 6500};
  Problem problem = mixed_problem(Metric::l2, kStarts.back(), 200);
  for (std::size_t row = kStarts[1]; row < kStarts[2]; ++row) {
    float* values = &problem.rows.values[row * problem.rows.dim];
    std::rotate(values, values + 100, values + problem.rows.dim);
  }
  const Answers ranking = rank_all(problem);
  Gallery own = make_gallery(problem.rows.dim, problem.metric, 2);
  for (std::size_t index = 0; index < 2; ++index)
    own.add(problem.rows.view(kStarts[index], kStarts[index + 1] - kStarts[index]));
  const auto share_in_range = [&](const Gallery& gallery) {
    return gallery.search_range(problem.queries.view(0, 1), ranking[0][0].score).stats();
  };
  const Stats plain = share_in_range(own);
  if (plain.round_trips == 0) GTEST_SKIP() << "it has no device; other tests cover cpu's layouts";
  own.optimize();
  const TemporaryFolder folder;
  Gallery on_cpu(problem.rows.dim, problem.metric, kOnCpu);
  on_cpu.add(problem.rows.view());
  on_cpu.save(folder / "gallery.tn");
  Gallery reader = open(folder / "gallery.tn", OpenMode::read, {.backend = GetParam().backend});
  // A device that has no room makes no layouts of its own.
  const bool is_limited = std::getenv("TRUENEAR_DEVICE_MEMORY") != nullptr;
  for (const Gallery* gallery : {&own, &reader}) {
    EXPECT_EQ(share_in_range(*gallery).codes_read < 0.8 * plain.codes_read,
              gallery == &reader || !is_limited);
    expect_searches(*gallery, problem, ranking);
  }
  expect_searches(own, problem, with_ids(ranking, 4000, 6490),
                  {.only_ids = Keys::consecutive(4000, 2490)});
}

TEST_P(Layouts, TakeFewDimensions) {
  std::size_t turn = 0;
  for (const std::size_t dim : {1U, 3U, 13U, 33U, 70U}) {
    for (const Metric metric : {Metric::l2, kMetrics[turn++ % 2]}) {
      const Problem problem = mixed_problem(metric, dim <= 12 ? 1100 : kRows, dim);
      Gallery gallery = make_gallery(problem.rows.view(), metric, 1);
      gallery.optimize();
      if (metric == Metric::l2) {
        EXPECT_LT(share_read(gallery, problem), 0.9) << problem.description;
      }
      expect_searches(gallery, problem, rank_all(problem));
    }
  }
}

// Rows of so few dimensions get a layout whatever they are like.
TEST_P(Layouts, TakeHurtfulRows) {
  std::size_t turn = 0;
  const auto expect_exact_layout = [](const Problem& problem) {
    Gallery gallery = make_gallery(problem.rows.view(), problem.metric, 1);
    gallery.optimize();
    expect_searches(gallery, problem, rank_all(problem));
  };
  for (const std::string& kind : data_kinds())
    expect_exact_layout(make_problem(kind, kMetrics[turn++ % 4], {1100, 7, 11}, 1));
  // Fitting meets no direction at all, or one, and must give up or make up the rest.
  for (const char* kind : {"all_rows_equal", "extreme_signs", "one_huge_dimension", "large_offset"})
    expect_exact_layout(make_problem(kind, kMetrics[turn++ % 4], {4096, 7, 40}, 1));

  Problem problem = mixed_problem(Metric::l2);
  for (std::size_t row = 0; row < kRows; ++row)
    std::fill_n(&problem.rows.values[row * kDim], row % 50 == 0 ? kDim : kDim - 3, 0.0F);
  expect_exact_layout(problem);
}

TEST_P(Layouts, AreSavedAndRebuiltIfDamaged) {
  const Problem problem = mixed_problem(Metric::dot);
  const Answers ranking = rank_all(problem);
  const TemporaryFolder folder;
  const std::string path = folder / "gallery.tn";
  make_gallery(problem.rows.view(), problem.metric).save(path);
  Gallery reader = open(path, OpenMode::read, kOnCpu);
  EXPECT_LT(share_read(reader, problem), kShareOfALayout);
  expect_searches(reader, problem, ranking);
  reader.close();

  // The layout is the file's last record.
  std::fstream(path).seekp(-5000, std::ios::end) << std::string(4000, '\x7f');
  const LogLevel level = log_level();
  set_log_level(LogLevel::error);
  reader = open(path, OpenMode::read, kOnCpu);
  Gallery writer = open(path, OpenMode::write, kOnCpu);
  set_log_level(level);
  EXPECT_GT(share_read(reader, problem), kShareOfALayout);
  EXPECT_TRUE(same_bits(reader.search(problem.queries.view()), top(ranking, 10)));
  lay_out(reader, problem);
  writer.optimize();
  reader = open(path, OpenMode::read, kOnCpu);
  EXPECT_LT(share_read(reader, problem), kShareOfALayout);
  expect_searches(reader, problem, ranking);
}

TEST_P(Layouts, ReachReadersThroughTheFile) {
  // Segments of 2,000 and 2,000 rows, and one with room for 4,000.
  constexpr std::size_t kEarly = 5500;
  constexpr std::size_t kAll = 5600;
  const Problem problem = mixed_problem(Metric::cosine, kAll);
  const Answers ranking = rank_all(problem);
  const TemporaryFolder folder;
  const std::string path = folder / "gallery.tn";
  Gallery writer = create(path, kDim, problem.metric, kOnCpu);
  Gallery late_reader = open(path, OpenMode::read, kOnCpu);
  for (std::size_t first = 0; first < kEarly; first += 2000)
    writer.add(problem.rows.view(first, std::min<std::size_t>(2000, kEarly - first)));
  Gallery reader = open(path, OpenMode::read, kOnCpu);
  EXPECT_GT(share_read(reader, problem), kShareOfALayout);

  lay_out(writer, problem);
  const std::uintmax_t size = std::filesystem::file_size(path);
  writer.optimize();
  EXPECT_EQ(std::filesystem::file_size(path), size);
  reader.refresh();
  EXPECT_LT(share_read(reader, problem), kShareOfALayout);
  expect_searches(reader, problem, with_ids(ranking, 0, kEarly));

  writer.add(problem.rows.view(kEarly, kAll - kEarly));
  writer.remove(Keys::consecutive(0, 300));
  writer.close();
  writer = open(path, OpenMode::write, kOnCpu);
  const Answers wanted = with_ids(ranking, 300, kAll);
  for (Gallery* gallery : {&reader, &late_reader, &writer}) {
    gallery->refresh();
    EXPECT_LT(share_read(*gallery, problem), kShareOfALayout);
    expect_searches(*gallery, problem, wanted);
  }
  EXPECT_EQ(verify(path).rows, kAll - 300);
}

}  // namespace
}  // namespace truenear::test

// A gallery against itself: pairs, neighbours, clusters and calibration.
#include <cmath>
#include <map>
#include <tuple>

#include "conformance/fixture.hpp"

namespace truenear::test {
namespace {

// Rows whose ids are out of order, beside a removed and a provisional one that must play no part.
struct Survey {
  Survey(Gallery empty, const char* kind, std::size_t size)
      : gallery(std::move(empty)), metric(gallery.metric()) {
    Problem problem = make_problem(kind, metric, {size, 1, gallery.dim()}, 5);
    problem.queries = problem.rows;
    Random random(size);
    for (const std::size_t id : random.permutation(size))
      ids.push_back(static_cast<std::int64_t>(id));
    // Some rows have no label, and some a label to themselves.
    for (std::int64_t id = 0; id < std::ssize(ids); ++id) {
      labels.emplace_back(id % 13 == 1 ? 100 + id : id % 7);
      if (id % 13 == 0) labels.back().reset();
    }
    Labels in_order;
    for (const std::int64_t id : ids) in_order.push_back(label(id));
    gallery.add(problem.rows.row(0), {.ids = Keys{-1}, .labels = Keys{0}});
    gallery.add(problem.rows.view(), {.ids = ids, .labels = in_order});
    gallery.remove({-1});
    gallery.annex().promote(problem.rows.row(1), {0});
    others = rank_all(problem, ids);
    for (std::size_t row = 0; row < size; ++row) {
      std::erase_if(others[row], [&](const Entry& entry) { return entry.id == ids[row]; });
    }
  }

  [[nodiscard]] std::optional<std::int64_t> label(std::int64_t id) const {
    return labels[static_cast<std::size_t>(id)];
  }
  // The middle one of the rows' scores at this rank.
  [[nodiscard]] float typical_score(std::size_t rank) const {
    std::vector<float> scores;
    for (const Answer& answer : others) scores.push_back(answer[rank].score);
    std::ranges::sort(scores);
    return scores[scores.size() / 2];
  }

  Gallery gallery;
  Metric metric;
  std::vector<std::int64_t> ids;
  Labels labels;
  Answers others;  // for each row, all other rows, best first
};

constexpr std::array kCases{std::pair{"gaussian", Metric::cosine},
                            std::pair{"gaussian", Metric::dot}, std::pair{"many_ties", Metric::l2},
                            std::pair{"gaussian", Metric::l2sq}};

TEST_P(Conformance, NeighborsOfOtherLabelsAmongFilteredRows) {
  const Survey survey(make_gallery(24, Metric::l2), "many_ties", 300);
  const auto takes_part = [&](std::int64_t id) { return survey.label(id) != 2; };
  Answers wanted;
  for (std::size_t row = 0; row < survey.ids.size(); ++row) {
    const auto own = survey.label(survey.ids[row]);
    const auto is_other = [&](auto id) {
      return takes_part(id) && (!own || survey.label(id) != own);
    };
    if (takes_part(survey.ids[row]))
      wanted.push_back(top(only({survey.others[row]}, is_other), 5)[0]);
  }
  const SurveyOptions options{.exclude_labels = Keys{2}, .other_labels = true};
  EXPECT_TRUE(same_bits(survey.gallery.neighbors(5, options), wanted));
  NeighborPages pages = survey.gallery.iter_neighbors(5, options);
  const std::optional<Result> page = pages.next();
  EXPECT_TRUE(page && same_bits(*page, wanted));
  EXPECT_FALSE(pages.next());
}

TEST_P(Conformance, NoPairOfOneLabelIsLeftWithoutTheDuplicates) {
  Survey survey(make_gallery(8, Metric::cosine), "gaussian", 300);
  const float threshold = survey.typical_score(10);
  const Duplicates found = survey.gallery.duplicates(threshold);
  ASSERT_GT(found.drops.size(), 20U);
  survey.gallery.remove(found.drops.left_ids());
  for (const Pair& drop : found.drops) EXPECT_TRUE(survey.gallery.contains(drop.right_id));
  for (const Pair& pair : survey.gallery.pairs(threshold))
    EXPECT_NE(pair.left_label, pair.right_label);
  EXPECT_GT(found.clashes.size(), 20U);
}

TEST_P(Conformance, PairsAndNeighborsAreExact) {
  using Link = std::tuple<float, std::int64_t, std::int64_t>;  // sorts as pairs do
  for (const auto& [kind, metric] : kCases) {
    SCOPED_TRACE(metric_name(metric));
    // One thread takes the larger gallery in several batches.
    const Survey survey(make_gallery(6, metric, 1), kind, metric == Metric::l2 ? 530 : 90);
    for (const std::size_t k : {1U, 7U}) {
      const Result graph = survey.gallery.neighbors(k);
      EXPECT_TRUE(same_bits(graph, top(survey.others, k)));
      EXPECT_EQ(graph.query_ids(), Keys(survey.ids));
    }

    const float sign = better(metric, 0, 1) ? 1 : -1;
    const float threshold = survey.typical_score(2);
    const Answers near = within(survey.others, metric, threshold);
    std::vector<Link> wanted;
    for (std::size_t row = 0; row < near.size(); ++row) {
      for (const Entry& entry : near[row]) {
        if (survey.ids[row] < entry.id)
          wanted.emplace_back(sign * entry.score, survey.ids[row], entry.id);
      }
    }
    std::ranges::sort(wanted);
    std::vector<Link> found;
    const auto take = [&](const Pairs& pairs) {
      for (const Pair& pair : pairs) {
        found.emplace_back(sign * pair.score, pair.left_id.integer(), pair.right_id.integer());
        EXPECT_EQ(pair.left_label, Key(survey.label(pair.left_id.integer())));
        EXPECT_EQ(pair.right_label, Key(survey.label(pair.right_id.integer())));
      }
    };
    take(survey.gallery.pairs(threshold));
    EXPECT_EQ(std::exchange(found, {}), wanted);
    PairPages pages = survey.gallery.iter_pairs(threshold);
    while (const std::optional<Pairs> page = pages.next()) take(*page);
    std::ranges::sort(found);
    EXPECT_EQ(found, wanted);
  }
}

// DBSCAN as first described: each cluster spreads from its first core until it stops.
std::map<std::int64_t, std::int64_t> spread_clusters(const std::map<std::int64_t, Answer>& near,
                                                     std::size_t min_size) {
  std::map<std::int64_t, std::int64_t> clusters;
  std::int64_t count = 0;
  for (const auto& [first, neighbours] : near) {
    if (neighbours.size() + 1 < min_size || !clusters.emplace(first, count).second) continue;
    for (std::vector open{first}; !open.empty();) {
      const Answer& next = near.at(open.back());
      open.pop_back();
      if (next.size() + 1 < min_size) continue;
      for (const Entry& entry : next) {
        if (clusters.emplace(entry.id, count).second) open.push_back(entry.id);
      }
    }
    ++count;
  }
  return clusters;
}

TEST_P(Conformance, ClusterIsDbscan) {
  for (const auto& [kind, metric] : kCases) {
    const Survey survey(make_gallery(5, metric), kind, 150);
    const float threshold = survey.typical_score(1);
    const Answers rows = within(survey.others, metric, threshold);
    std::map<std::int64_t, Answer> near;
    for (std::size_t row = 0; row < rows.size(); ++row) near[survey.ids[row]] = rows[row];
    for (const std::size_t min_size : {1U, 3U, 5U}) {
      SCOPED_TRACE(std::string(metric_name(metric)) + ", min_size " + std::to_string(min_size));
      const auto wanted = spread_clusters(near, min_size);
      const Clusters found = survey.gallery.cluster(threshold, min_size);
      ASSERT_EQ(found.ids(), Keys(survey.ids));
      for (std::size_t row = 0; row < rows.size(); ++row) {
        const std::int64_t id = survey.ids[row];
        EXPECT_EQ(found.clusters()[row], wanted.contains(id) ? wanted.at(id) : -1);
        EXPECT_EQ(found.core()[row] != 0, rows[row].size() + 1 >= min_size);
      }
      EXPECT_EQ(found.cluster_count(), std::ranges::max(found.clusters()) + 1);
    }
  }
}

TEST_P(Conformance, CalibrationLeavesEachRowOut) {
  for (const auto& [kind, metric] : kCases) {
    SCOPED_TRACE(metric_name(metric));
    const Survey survey(make_gallery(8, metric), kind, 160);
    const Answers labelled =
        only(survey.others, [&](std::int64_t id) { return survey.label(id).has_value(); });
    const Calibration found = survey.gallery.calibrate(0.125);
    std::vector<float> strangers;
    double known = 0;
    double missed = 0;
    for (std::size_t row = 0; row < labelled.size(); ++row) {
      const auto label = survey.label(survey.ids[row]);
      if (!label) continue;
      const auto is_own = [&](const Entry& entry) { return survey.label(entry.id) == label; };
      const auto own = std::ranges::find_if(labelled[row], is_own);
      const auto other = std::ranges::find_if_not(labelled[row], is_own);
      const std::size_t place = strangers.size();
      strangers.push_back(other->score);
      EXPECT_EQ(found.ids()[place], survey.ids[row]);
      EXPECT_EQ((Entry{found.other_ids()[place].integer(), found.other_scores()[place]}), *other);
      if (own == labelled[row].end()) {
        EXPECT_TRUE(std::isnan(found.own_scores()[place]));
        continue;
      }
      EXPECT_EQ(found.own_scores()[place], own->score);
      ++known;
      if (other < own || better(metric, found.threshold(), own->score)) ++missed;
    }
    const auto accepted_at = [&](float threshold) {
      return static_cast<double>(std::ranges::count_if(
          strangers, [&](float stranger) { return !better(survey.metric, threshold, stranger); }));
    };
    const auto count = static_cast<double>(strangers.size());
    const float looser = std::nextafter(found.threshold(), better(metric, 0, 1) ? 1e9F : -1e9F);
    // A new stranger is one more trial, which may be accepted too.
    EXPECT_LE(accepted_at(found.threshold()) + 1, 0.125 * (count + 1));
    EXPECT_GT(accepted_at(looser) + 1, 0.125 * (count + 1));
    EXPECT_EQ(found.false_accept_rate(), accepted_at(found.threshold()) / count);
    EXPECT_EQ(found.miss_rate(), missed / known);
    EXPECT_EQ(found.size(), strangers.size());
    EXPECT_EQ(found.rows_needed(), 24U);
  }
}

TEST_P(Conformance, CalibrationListsOnlyTheMislabelledRow) {
  Gallery gallery = make_gallery(1, Metric::l2);
  gallery.add({{0}, {1}, {2}, {3}, {4}, {50}, {51}, {52}, {53}, {54}},
              {.labels = Keys{0, 0, 0, 0, 1, 1, 1, 1, 1, 1}});
  const SharedSpan<std::size_t> suspects = gallery.calibrate(0.5).suspects();
  EXPECT_EQ(std::vector(suspects.begin(), suspects.end()), std::vector<std::size_t>{4});
}

TEST_P(Conformance, SurveysOfNoRowAndOfOne) {
  Gallery gallery = make_gallery(1, Metric::l2);
  for (const std::size_t size : {0U, 1U}) {
    EXPECT_TRUE(gallery.pairs(9).empty());
    PairPages pages = gallery.iter_pairs(9);
    EXPECT_TRUE(pages.next().value().empty());
    EXPECT_FALSE(pages.next());
    EXPECT_EQ(gallery.neighbors(5).size(), size);
    EXPECT_TRUE(gallery.neighbors(5).ids().empty());
    EXPECT_EQ(gallery.cluster(9, 1).cluster_count(), size);
    EXPECT_EQ(gallery.cluster(9, 2).cluster_count(), 0U);
    gallery.add({{1}});
  }
  EXPECT_TRUE(same_bits(gallery.neighbors(SIZE_MAX), {{{1, 0}}, {{0, 0}}}));
}

}  // namespace
}  // namespace truenear::test

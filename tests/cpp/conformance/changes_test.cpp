// A gallery that changes answers as a plain map of its rows would.
#include <limits>
#include <map>

#include "conformance/fixture.hpp"

namespace truenear::test {
namespace {

TEST_P(Conformance, SearchesBetweenOneRowAdds) {
  for (const char* kind : {"gaussian", "drifting_mean", "spread_norms"}) {
    for (const Metric metric : {Metric::cosine, Metric::dot, Metric::l2}) {
      const Problem problem = make_problem(kind, metric, {530, 1, 13}, 1);
      const Answers ranking = rank_all(problem);
      Gallery gallery = make_gallery(problem.rows.dim, metric);
      for (std::size_t row = 0; row < problem.rows.size(); ++row) {
        const std::int64_t newest = gallery.add(problem.rows.row(row))[0].integer();
        ASSERT_TRUE(same_bits(gallery.search(problem.queries.view(), 3),
                              top(only(ranking, [&](std::int64_t id) { return id <= newest; }), 3)))
            << problem.description << ", after row " << row;
      }
    }
  }
}

TEST_P(Conformance, DefaultIdsAreNeverReused) {
  Gallery gallery = make_gallery(1, Metric::dot);
  EXPECT_EQ(gallery.add({{1}, {2}}), (Keys{0, 1}));
  gallery.remove({0, 1});
  EXPECT_EQ(gallery.add({{3}}), Keys{2});
  gallery.upsert({{4}}, {40});
  gallery.remove({40});
  EXPECT_EQ(gallery.add({{5}}), Keys{41});
}

TEST_P(Conformance, IdsSpanAllOfInt64) {
  constexpr auto kLowest = std::numeric_limits<std::int64_t>::min();
  constexpr auto kHighest = std::numeric_limits<std::int64_t>::max();
  Gallery gallery = make_gallery(1, Metric::dot);
  gallery.add({{1}, {1}, {1}, {1}}, {.ids = Keys{kHighest, 0, kLowest, -1}});
  EXPECT_EQ(gallery.search({{1}}).ids(), (Keys{kLowest, -1, 0, kHighest}));
  EXPECT_TRUE(refuses([&] { gallery.add({{1}}); })) << "no id is left above the highest";
}

TEST_P(Conformance, StringIdsTieByTheirBytes) {
  Gallery gallery = make_gallery(1, Metric::dot);
  gallery.add({{1}, {1}, {1}, {1}, {1}, {1}}, {.ids = Keys{"é", "b", "9", "10", "B", "ba"}});
  EXPECT_EQ(gallery.search({{1}}).ids(), (Keys{"10", "9", "B", "b", "ba", "é"}));
  EXPECT_EQ(gallery.search({{1}}, 2, {.exclude_ids = Keys{"9"}}).ids(), (Keys{"10", "B"}));
}

TEST_P(Conformance, UpsertMovesARowToTheEndAndKeepsItsLabel) {
  Gallery gallery = make_gallery(1, Metric::dot);
  gallery.add({{1}, {2}}, {.labels = Keys{"a", "b"}});
  gallery.upsert({{5}, {6}}, {0, 9});
  EXPECT_EQ(gallery.ids(), (Keys{1, 0, 9}));
  EXPECT_EQ(gallery.rows().labels(), (Keys{"b", "a", std::nullopt}));
  EXPECT_EQ(gallery.get({0})[0][0], 5);
}

// Makes the same random changes to a gallery and to a map.
class Churn {
 public:
  Churn(Gallery gallery, const Problem& pool, bool strings, std::uint64_t seed)
      : gallery_(std::move(gallery)), pool_(&pool), strings_(strings), random_(seed) {}

  void upsert(std::size_t count) {
    std::vector<std::size_t> numbers = random_.permutation(kIds);
    numbers.resize(count);
    std::vector<std::size_t> rows;
    std::vector<Key> ids;
    std::vector<Key> labels;
    const bool with_labels = random_.below(2) == 0;
    for (const std::size_t number : numbers) {
      Row& row = model_[ids.emplace_back(key(number))];
      row.in_pool = rows.emplace_back(random_.below(pool_->rows.size()));
      if (with_labels) row.label = labels.emplace_back(random_label());
    }
    UpsertOptions options;
    if (with_labels) options.labels = labels;
    gallery_.upsert(pool_->rows.pick(rows).view(), ids, options);
  }

  void remove(double share) {
    const std::vector<Key> ids = sample(share);
    for (const Key& id : ids) model_.erase(id);
    gallery_.remove(ids);
    for (const Key& id : ids) ASSERT_FALSE(gallery_.contains(id));
  }

  void relabel(double share) {
    const std::vector<Key> ids = sample(share);
    std::vector<Key> labels;
    for (const Key& id : ids) model_[id].label = labels.emplace_back(random_label());
    gallery_.relabel(ids, labels);
  }

  void check() const {
    std::vector<Key> ids;
    std::vector<Key> labels;
    std::vector<std::size_t> rows;
    for (const auto& [id, row] : model_) {
      ids.push_back(id);
      labels.push_back(row.label);
      rows.push_back(row.in_pool);
    }
    const Problem now{pool_->metric, pool_->rows.pick(rows), pool_->queries, ""};
    ASSERT_EQ(gallery_.size(), ids.size());
    const Contents contents(gallery_.get(ids));
    ASSERT_EQ(contents.values, now.rows.values);
    ASSERT_EQ(contents.labels, Keys(labels));

    // The map is sorted by id, so the oracle's row numbers break ties as the ids do.
    const Answers wanted = top(rank_all(now), 10);
    const Result result = gallery_.search(now.queries.view());
    for (std::size_t query = 0; query < wanted.size(); ++query) {
      ASSERT_EQ(result[query].size(), wanted[query].size());
      for (std::size_t rank = 0; rank < wanted[query].size(); ++rank) {
        const Hit hit = result[query][rank];
        const Entry entry = wanted[query][rank];
        ASSERT_EQ(hit.id, ids[static_cast<std::size_t>(entry.id)]);
        ASSERT_EQ(hit.label, labels[static_cast<std::size_t>(entry.id)]);
        ASSERT_EQ((Entry{entry.id, hit.score}), entry);
      }
    }
  }

  static constexpr std::size_t kIds = 1200;

 private:
  struct Row {
    std::size_t in_pool = 0;
    Key label;
  };

  [[nodiscard]] Key key(std::size_t number) const {
    return strings_ ? Key("key " + std::to_string(number)) : Key(number);
  }
  Key random_label() { return random_.below(4) == 0 ? Key() : key(random_.below(30)); }
  std::vector<Key> sample(double share) {
    std::vector<Key> ids;
    for (const auto& entry : model_) {
      if (random_.uniform(0, 1) < share) ids.push_back(entry.first);
    }
    return ids;
  }

  Gallery gallery_;
  const Problem* pool_;
  bool strings_;
  Random random_;
  std::map<Key, Row> model_;
};

TEST_P(Conformance, ChurnAgreesWithAMap) {
  for (std::uint64_t seed = 0; seed < 2 * seed_count(); ++seed) {
    Random random(seed);
    const Problem pool = make_problem("gaussian", kMetrics[random.below(4)], {400, 3, 11}, seed);
    Churn churn(make_gallery(pool.rows.dim, pool.metric), pool, seed % 2 == 1, seed);
    for (int round = 0; round < 20; ++round) {
      SCOPED_TRACE(pool.description + ", round " + std::to_string(round));
      churn.upsert(1 + random.below(Churn::kIds));
      churn.relabel(0.2);
      ASSERT_NO_FATAL_FAILURE(churn.check());
      churn.remove(std::array{0.01, 0.3, 0.6, 0.98, 1.0}[random.below(5)]);
      ASSERT_NO_FATAL_FAILURE(churn.check());
    }
  }
}

}  // namespace
}  // namespace truenear::test

// Provisional rows: their life, and the policy that admits them.
#include <cmath>

#include "conformance/fixture.hpp"
#include "support/temporary_folder.hpp"

namespace truenear::test {
namespace {

Keys nearest_first(const Gallery& gallery) { return gallery.search({{0}}, 99).ids(); }

TEST_P(Conformance, AnnexIsSearchedAtOnceAndCommittedOrClearedWhole) {
  Gallery gallery = make_gallery(1, Metric::l2);
  Annex annex = gallery.annex();
  EXPECT_EQ(annex.promote({{5}}, {"ada"}).ids(), Keys{0});
  EXPECT_EQ(gallery.add({{3}}, {.labels = Keys{"ben"}}), Keys{1});
  EXPECT_EQ(annex.promote({{1}}, {"ben"}).ids(), Keys{2});
  EXPECT_EQ(nearest_first(gallery), (Keys{2, 1, 0}));
  EXPECT_EQ(annex.size(), 2U);
  EXPECT_EQ(gallery.ids(), Keys{1});
  EXPECT_FALSE(gallery.contains(0));
  EXPECT_EQ(gallery.scores({{0}}).columns(), 1U);

  annex.clear();
  EXPECT_EQ(annex.rows().size(), 0U);
  EXPECT_EQ(nearest_first(gallery), Keys{1});
  EXPECT_TRUE(gallery.search({{0}}).provisional().empty());

  EXPECT_EQ(annex.promote({{2}, {4}}, {"cy", "ben"}).ids(), (Keys{3, 4}));
  const Contents promoted(annex.rows());
  annex.commit();
  annex.commit();
  EXPECT_TRUE(annex.empty());
  EXPECT_EQ(Contents(gallery.get({3, 4})), promoted);
  EXPECT_EQ(nearest_first(gallery), (Keys{3, 1, 4}));
}

TEST_P(Conformance, AnnexNamesItsRowsWhereIdsAreStrings) {
  Gallery gallery = make_gallery(1, Metric::l2);
  gallery.add({{1}}, {.ids = Keys{"annex-1"}});
  EXPECT_EQ(gallery.annex().promote({{2}, {3}}, {7, 7}).ids(), (Keys{"annex-0", "annex-2"}));
  gallery.annex().clear();
  gallery.annex().promote({{0}}, {7}, {.ids = Keys{"mine"}});
  gallery.annex().promote({{4}}, {7});
  EXPECT_EQ(nearest_first(gallery), (Keys{"mine", "annex-1", "annex-3"}));
}

TEST_P(Conformance, AnnexOutlastsRollbackAndRewrittenSegments) {
  Gallery gallery = make_gallery({{1}, {2}, {3}}, Metric::l2);
  Transaction abandoned = gallery.transaction();
  gallery.add({{4}}, {.labels = Keys{"ada"}});
  gallery.remove({0});
  EXPECT_EQ(gallery.annex().promote({{5}}, {"ben"}).ids(), Keys{4});
  EXPECT_EQ(gallery.annex().promote({{5}}, {"ada"}).ids(), Keys{5})
      << "this one leans on the new row";
  EXPECT_TRUE(
      refuses([&] { gallery.annex().promote({{6}}, {"ada"}, {.ids = Keys{0}}); }, {"rollback"}));
  EXPECT_TRUE(refuses([&] { gallery.annex().commit(); }, {"transaction"}));
  abandoned.rollback();
  EXPECT_EQ(nearest_first(gallery), (Keys{0, 1, 2, 4}));

  gallery.remove({0, 1, 2});
  gallery.compact();
  EXPECT_EQ(gallery.add({{6}}), Keys{6});
  EXPECT_EQ(nearest_first(gallery), (Keys{4, 6}));
  EXPECT_EQ(gallery.identify({{6}}, 1).labels(), Keys{"ben"});
}

TEST_P(Conformance, AnnexStaysOutOfTheFileUntilItIsCommitted) {
  const ScopedVariable isa("TRUENEAR_ISA", GetParam().isa);
  const GalleryOptions options{.backend = GetParam().backend};
  const TemporaryFolder folder;
  const std::string path = folder / "gallery.tn";
  Gallery writer = create(path, 1, Metric::l2, options);
  writer.add({{9}}, {.labels = Keys{"ada"}});
  Gallery reader = open(path, OpenMode::read, options);
  EXPECT_EQ(reader.annex().promote({{1}}, {"cy"}).ids(), Keys{1});
  EXPECT_THROW(reader.annex().commit(), FileError);

  writer.annex().promote({{2}, {3}}, {"ada", "ben"});
  writer.save(folder / "copy.tn");
  EXPECT_EQ(open(folder / "copy.tn").ids(), Keys{0});
  writer.compact();
  EXPECT_EQ(nearest_first(writer), (Keys{1, 2, 0}));
  reader.refresh();
  EXPECT_EQ(nearest_first(reader), (Keys{1, 0}));

  // The writer knows nothing of the reader's annex, whose row has to give its id up.
  writer.annex().commit();
  reader.refresh();
  EXPECT_EQ(reader.search({{0}}).labels(), (Keys{"cy", "ada", "ben", "ada"}));
  EXPECT_EQ(nearest_first(reader), (Keys{3, 1, 2, 0}));
  EXPECT_EQ(reader.annex().promote({{4}}, {"cy"}).ids(), Keys{4});

  writer.annex().promote({{5}}, {"ben"});
  writer.close();
  EXPECT_TRUE(refuses([&] { return writer.annex().size(); }, {"closed"}));
  EXPECT_EQ(verify(path).rows, 3U);
}

TEST_P(Conformance, PolicyGivesEachOfItsReasons) {
  using enum Reason;
  Gallery gallery = make_gallery(1, Metric::l2);
  const PromoteOptions options{
      .policy = PromotionPolicy{.threshold = 10, .margin = 3, .most_per_label = 2}};
  const auto offer = [&](const MatrixView& vectors, const Keys& labels) {
    return gallery.annex().promote(vectors, labels, options);
  };
  EXPECT_EQ(offer({{0}}, {"ada"}).reasons(), std::vector{no_references});
  gallery.add({{0}, {20}}, {.labels = Keys{"ada", "ben"}});

  const Promotions first = offer({{-1}, {9}, {15}, {-9}, {-10}, {5}, {25}},
                                 {"ada", "ada", "ada", "ada", "ada", std::nullopt, "ben"});
  EXPECT_EQ(first.reasons(),
            (std::vector{duplicate, margin, other_label, match, duplicate, unlabelled, match}));
  EXPECT_EQ(first.ids().slice(2, 5), (Keys{std::nullopt, 2, std::nullopt}));
  // The row at -9 does not vouch for one at -12.
  EXPECT_EQ(offer({{-12}, {-8}, {4}, {-4}}, {"ada", "ada", "ada", "ada"}).reasons(),
            (std::vector{threshold, duplicate, match, full}));
  EXPECT_EQ(offer({{-4}}, {"ada"}).reasons(), std::vector{full});
  EXPECT_EQ(Contents(gallery.annex().rows()).values, (std::vector<float>{-9, 25, 4}));
}

TEST_P(Conformance, PolicyAdmitsWhatAPlainLoopWould) {
  for (const Metric metric : kMetrics) {
    const Problem problem = make_problem("gaussian", metric, {40, 120, 4}, 4);
    SCOPED_TRACE(problem.description);
    Labels labels;
    for (std::int64_t row = 0; row < 40; ++row) labels.emplace_back(row % 8);
    Gallery gallery = make_gallery(4, metric);
    gallery.add(problem.rows.view(), {.labels = labels});
    const Answers ranking = distinct(rank_all(problem), labels);
    std::vector<float> best;
    for (const Answer& answer : ranking) best.push_back(answer[0].score);
    std::ranges::sort(best, [&](float a, float b) { return better(metric, a, b); });
    const PromotionPolicy policy{best[100], std::abs(best[100] - best[20]) / 10, best[20], 5};

    std::vector<std::int64_t> offered;
    std::vector<std::size_t> admitted;
    for (std::size_t query = 0; query < ranking.size(); ++query) {
      const Answer& answer = ranking[query];
      offered.push_back(answer[query % 7 == 0 ? 1 : 0].id % 8);
      std::size_t peers = 0;
      bool is_new = better(metric, policy.duplicate_threshold, answer[0].score);
      for (const std::size_t other : admitted) {
        if (offered[other] != offered[query]) continue;
        ++peers;
        is_new &= better(metric, policy.duplicate_threshold,
                         score(metric, problem.queries.row(query), problem.queries.row(other)));
      }
      if (query % 7 != 0 && is_new && peers < policy.most_per_label &&
          !better(metric, policy.threshold, answer[0].score) &&
          std::abs(answer[0].score - answer[1].score) >= policy.margin) {
        admitted.push_back(query);
      }
    }
    ASSERT_GT(admitted.size(), 10U);
    for (const std::size_t first : {0U, 60U}) {
      gallery.annex().promote(problem.queries.view(first, 60),
                              Keys(offered).slice(first, first + 60), {.policy = policy});
    }
    EXPECT_EQ(Contents(gallery.annex().rows()).values, problem.queries.pick(admitted).values);
  }
}

}  // namespace
}  // namespace truenear::test

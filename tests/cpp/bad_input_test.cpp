// Bad input is refused with a message, and changes nothing.
#include <gtest/gtest.h>

#include <limits>

#include "support/assertions.hpp"

namespace truenear::test {
namespace {

class BadInput : public testing::Test {
 protected:
  void SetUp() override {
    gallery.add({{1, 2}, {3, 4}}, {.ids = Keys{"a", "b"}, .labels = Keys{"x", "y"}});
    before.emplace(gallery);
  }
  void TearDown() override {
    EXPECT_EQ(Contents(gallery), before);
    EXPECT_EQ(gallery.search(row).ids(), (Keys{"b", "a"}));
    EXPECT_TRUE(gallery.annex().empty());
    EXPECT_EQ(result, nullptr);
  }

  tn_status add(const tn_matrix* vectors, const tn_keys* ids, const tn_keys* labels = nullptr) {
    return tn_gallery_add(gallery.native(), vectors, ids, labels, nullptr, nullptr);
  }

  Gallery gallery{2, Metric::dot};
  std::optional<Contents> before;
  const MatrixView row{{5, 6}};
  const Keys known{"a"};
  const Keys fresh{"c"};
  tn_result* result = nullptr;
};

TEST_F(BadInput, NullPointers) {
  tn_gallery* const handle = gallery.native();
  tn_rows* rows = nullptr;
  std::uint8_t found = 0;
  tn_metric metric = 0;
  tn_matches* matches = nullptr;
  const std::size_t track = 0;
  std::array<float, 2> pooled{};
  tn_gallery_info info{};
  info.struct_size = sizeof info;
  const std::vector<tn_status> statuses{
      tn_metric_from_name(nullptr, &metric),
      tn_metric_from_name("dot", nullptr),
      tn_gallery_new(2, TN_METRIC_DOT, nullptr, nullptr),
      tn_gallery_describe(nullptr, &info),
      tn_gallery_describe(handle, nullptr),
      tn_gallery_add(nullptr, row.native(), nullptr, nullptr, nullptr, nullptr),
      add(nullptr, fresh.native()),
      tn_gallery_upsert(nullptr, row.native(), known.native(), nullptr, nullptr),
      tn_gallery_upsert(handle, nullptr, known.native(), nullptr, nullptr),
      tn_gallery_upsert(handle, row.native(), nullptr, nullptr, nullptr),
      tn_gallery_remove(nullptr, known.native(), nullptr),
      tn_gallery_remove(handle, nullptr, nullptr),
      tn_gallery_relabel(nullptr, known.native(), known.native(), nullptr),
      tn_gallery_relabel(handle, nullptr, known.native(), nullptr),
      tn_gallery_relabel(handle, known.native(), nullptr, nullptr),
      tn_gallery_get(nullptr, nullptr, TN_GET_IDS, &rows),
      tn_gallery_get(handle, nullptr, TN_GET_IDS, nullptr),
      tn_gallery_contains(nullptr, known.native(), &found),
      tn_gallery_contains(handle, nullptr, &found),
      tn_gallery_contains(handle, known.native(), nullptr),
      tn_gallery_search(nullptr, row.native(), 1, nullptr, &result),
      tn_gallery_search(handle, nullptr, 1, nullptr, &result),
      tn_gallery_search(handle, row.native(), 1, nullptr, nullptr),
      tn_gallery_search_range(nullptr, row.native(), 1, nullptr, &result),
      tn_gallery_search_range(handle, nullptr, 1, nullptr, &result),
      tn_gallery_search_range(handle, row.native(), 1, nullptr, nullptr),
      tn_gallery_identify(nullptr, row.native(), 1, nullptr, &matches),
      tn_gallery_identify(handle, nullptr, 1, nullptr, &matches),
      tn_gallery_identify(handle, row.native(), 1, nullptr, nullptr),
      tn_pool_tracks(nullptr, TN_METRIC_DOT, &track, 1, pooled.data()),
      tn_pool_tracks(row.native(), TN_METRIC_DOT, nullptr, 1, pooled.data()),
      tn_pool_tracks(row.native(), TN_METRIC_DOT, &track, 1, nullptr),
      tn_annex_promote(nullptr, row.native(), nullptr, known.native(), nullptr, nullptr, nullptr),
      tn_annex_promote(handle, nullptr, nullptr, known.native(), nullptr, nullptr, nullptr),
      tn_annex_promote(handle, row.native(), nullptr, nullptr, nullptr, nullptr, nullptr),
      tn_annex_get(nullptr, TN_GET_IDS, &rows),
      tn_annex_get(handle, TN_GET_IDS, nullptr),
      tn_annex_commit(nullptr, nullptr),
      tn_annex_clear(nullptr, nullptr),
      tn_gallery_calibrate(handle, 0.5, nullptr, nullptr),
      tn_gallery_pairs(handle, 1, nullptr, nullptr, nullptr),
      tn_gallery_neighbors(nullptr, 1, nullptr, &result),
      tn_gallery_neighbors(handle, 1, nullptr, nullptr),
      tn_gallery_cluster(handle, 1, 1, nullptr, nullptr),
  };
  for (std::size_t i = 0; i < statuses.size(); ++i)
    EXPECT_EQ(statuses[i], TN_ERROR_INPUT) << "call " << i;
  tn_gallery_free(nullptr);
  tn_rows_free(nullptr);
  tn_result_free(nullptr);
  tn_matches_free(nullptr);
  tn_promotions_free(nullptr);
  tn_calibration_free(nullptr);
  tn_pairs_free(nullptr);
  tn_clusters_free(nullptr);
}

TEST_F(BadInput, MalformedMatricesAndLists) {
  const tn_matrix no_data = tn_dense(nullptr, 1, 2);
  EXPECT_EQ(add(&no_data, fresh.native()), TN_ERROR_INPUT);
  const char* const null_string = nullptr;
  for (const tn_keys& ids : {tn_keys{TN_KEYS_STRING, 1, nullptr, nullptr, nullptr},
                             tn_keys{TN_KEYS_STRING, 1, nullptr, &null_string, nullptr},
                             tn_keys{TN_KEYS_INT64, 1, nullptr, nullptr, nullptr},
                             tn_keys{TN_KEYS_NONE, 1, nullptr, nullptr, nullptr},
                             tn_keys{99, 1, nullptr, nullptr, nullptr}}) {
    EXPECT_EQ(add(row.native(), &ids), TN_ERROR_INPUT) << "kind " << ids.kind;
  }
}

TEST_F(BadInput, StructSizeTooSmall) {
  tn_gallery* made = nullptr;
  const tn_gallery_options gallery_options{};
  const tn_write_options write_options{};
  const tn_search_options search_options{};
  tn_gallery_info info{};
  EXPECT_EQ(tn_gallery_new(2, TN_METRIC_DOT, &gallery_options, &made), TN_ERROR_INPUT);
  EXPECT_EQ(made, nullptr);
  EXPECT_EQ(tn_gallery_remove(gallery.native(), known.native(), &write_options), TN_ERROR_INPUT);
  EXPECT_EQ(tn_gallery_search(gallery.native(), row.native(), 1, &search_options, &result),
            TN_ERROR_INPUT);
  EXPECT_EQ(tn_gallery_describe(gallery.native(), &info), TN_ERROR_INPUT);
}

TEST_F(BadInput, InvalidUtf8) {
  // A stray continuation, a cut sequence, an overlong one, a surrogate, and beyond U+10FFFF.
  for (const char* text : {"\x80", "a\xe2\x82", "\xc0\xaf", "\xed\xa0\x80", "\xf4\x90\x80\x80"}) {
    EXPECT_TRUE(refuses([&] { gallery.add(row, {.ids = Keys{text}}); }, {"UTF-8"}));
    EXPECT_TRUE(refuses([&] { gallery.relabel(known, {text}); }, {"UTF-8"}));
  }
}

TEST_F(BadInput, WrongDimensionNamesBothSizes) {
  const Table wide = gaussian(1, 37, 1);
  EXPECT_TRUE(refuses([&] { gallery.add(wide.view(), {.ids = fresh}); }, {"37", "2"}));
  EXPECT_TRUE(refuses([&] { gallery.upsert(wide.view(), known); }, {"37", "2"}));
  EXPECT_TRUE(refuses([&] { return gallery.search(wide.view()); }, {"37", "2"}));
  EXPECT_TRUE(refuses([&] { return gallery.search_range(wide.view(), 0); }, {"37", "2"}));
}

TEST_F(BadInput, ListsOfTheWrongLengthOrKind) {
  EXPECT_TRUE(refuses([&] { gallery.add(row, {.ids = Keys{"c", "d"}}); }));
  EXPECT_TRUE(refuses([&] { gallery.add(row, {.ids = fresh, .labels = Keys{}}); }));
  EXPECT_TRUE(refuses([&] { gallery.relabel({"a", "b"}, {"z"}); }));
  EXPECT_TRUE(refuses([&] { gallery.add(row); }));
  EXPECT_TRUE(refuses([&] { gallery.add(row, {.ids = Keys{1}}); }));
  EXPECT_TRUE(refuses([&] { gallery.upsert(row, known, {.labels = Keys{1}}); }));
  EXPECT_TRUE(refuses([&] { gallery.upsert({{1, 1}, {2, 2}}, {"a", "a"}); }));
}

TEST_F(BadInput, UnknownIdIsNamed) {
  EXPECT_TRUE(refuses([&] { gallery.remove({"a", "nobody"}); }, {"nobody"}));
  EXPECT_TRUE(refuses([&] { gallery.relabel({"a", "nobody"}, {"z", "z"}); }, {"nobody"}));
  EXPECT_TRUE(refuses([&] { return gallery.get({"a", "nobody"}); }, {"nobody"}));
}

TEST_F(BadInput, NumbersOutOfRange) {
  EXPECT_TRUE(refuses([&] { return gallery.search(row, 0); }));
  EXPECT_TRUE(
      refuses([&] { return gallery.search_range(row, std::numeric_limits<float>::quiet_NaN()); }));
  EXPECT_TRUE(refuses([] { return Gallery(0); }));
  EXPECT_TRUE(refuses([] { return Gallery(TN_MAX_DIM + 1); }, {"65537"}));
  EXPECT_TRUE(refuses([] { return Gallery(2, static_cast<Metric>(9)); }));
  EXPECT_TRUE(refuses([] { return Gallery(2, Metric::dot, {.threads = TN_MAX_THREADS + 1}); }));
  EXPECT_THROW(Gallery(2, Metric::dot, {.backend = "abacus"}), Error);
}

TEST_F(BadInput, ThresholdsThatNoScoreCanReach) {
  constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  for (const auto& bad : {std::pair{Metric::cosine, 1.5F},
                          {Metric::cosine, -1.5F},
                          {Metric::l2, -1.0F},
                          {Metric::l2sq, kInfinity},
                          {Metric::dot, kNan}}) {
    Gallery other(2, bad.first);
    const PromoteOptions options{.policy = PromotionPolicy{bad.second}};
    EXPECT_TRUE(refuses([&] { return other.identify(row, bad.second); }, {"the threshold"}));
    EXPECT_TRUE(refuses([&] { return other.pairs(bad.second); }, {"the threshold"}));
    EXPECT_TRUE(refuses([&] { return other.cluster(bad.second); }, {"the threshold"}));
    EXPECT_TRUE(refuses([&] { other.annex().promote(row, {1}, options); }, {"the threshold"}));
  }
  for (const float bad : {-1.0F, kNan, kInfinity}) {
    EXPECT_TRUE(refuses([&] { return gallery.identify(row, 0, {.margin = bad}); }, {"margin"}));
  }
  for (const double bad : {0.0, 1.0, double{kNan}}) {
    EXPECT_TRUE(refuses([&] { return gallery.calibrate(bad); }, {"false_accept_rate"}));
  }
  EXPECT_TRUE(refuses([&] { return gallery.neighbors(0); }, {"k is 0"}));
  EXPECT_TRUE(refuses([&] { return gallery.cluster(0, 0); }, {"min_size"}));
}

TEST_F(BadInput, TooFewLabels) {
  Gallery other(2, Metric::dot);
  EXPECT_TRUE(refuses([&] { return other.calibrate(); }, {"two labels"}));
  other.add({{1, 2}, {3, 4}});
  EXPECT_TRUE(refuses([&] { return other.identify(row, 0); }, {"has a label"}));
  EXPECT_TRUE(refuses([&] { return other.search(row, 1, {.distinct = true}); }, {"has a label"}));
  EXPECT_TRUE(refuses([&] { return other.calibrate(); }, {"has a label"}));
  other.relabel({0, 1}, {"x", "x"});
  EXPECT_TRUE(refuses([&] { return other.calibrate(); }, {"two labels"}));
}

TEST_F(BadInput, Promotions) {
  const auto is_refused = [&](const Keys& labels, const PromoteOptions& options, const char* word) {
    return refuses([&] { gallery.annex().promote({{5, 6}, {7, 8}}, labels, options); }, {word});
  };
  const Keys labels{"x", "y"};
  EXPECT_TRUE(is_refused({"x"}, {}, "1 labels"));
  EXPECT_TRUE(is_refused({"x", std::nullopt}, {}, "row 1 has no label"));
  EXPECT_TRUE(is_refused({1, 2}, {}, "integers"));
  EXPECT_TRUE(is_refused(labels, {.ids = fresh}, "1 ids"));
  EXPECT_TRUE(is_refused(labels, {.ids = Keys{1, 2}}, "integers"));
  EXPECT_TRUE(is_refused(labels, {.ids = Keys{"c", "c"}}, "twice"));
  EXPECT_TRUE(is_refused(labels, {.ids = Keys{"c", "a"}}, "'a' is already"));
  EXPECT_TRUE(is_refused(labels, {.policy = PromotionPolicy{5}}, "needs a duplicate_threshold"));
  EXPECT_TRUE(is_refused(labels, {.policy = PromotionPolicy{5, 0, 5}}, "better score"));
  EXPECT_TRUE(refuses([&] { gallery.annex().promote({{5, 6}, {7, 1e20F}}, labels); }, {"row 1"}));
  EXPECT_EQ(gallery.next_id(), 0U);
}

TEST_F(BadInput, ChangesThatWouldKeepTheAnnexFromBeingCommitted) {
  gallery.annex().promote(row, {"x"}, {.ids = fresh});
  EXPECT_TRUE(refuses([&] { gallery.add(row, {.ids = fresh}); }, {"annex"}));
  EXPECT_TRUE(refuses([&] { gallery.upsert(row, fresh); }, {"annex"}));
  EXPECT_TRUE(refuses([&] { gallery.remove(fresh); }, {"annex"}));
  EXPECT_TRUE(refuses([&] { gallery.annex().promote(row, {"x"}, {.ids = fresh}); }, {"annex"}));
  gallery.annex().clear();

  Gallery other(2, Metric::dot);
  other.annex().promote(row, {"x"});
  EXPECT_TRUE(refuses([&] { other.add(row, {.ids = fresh}); }, {"strings"}));
  EXPECT_TRUE(refuses([&] { other.add(row, {.labels = Keys{1}}); }, {"integers"}));
}

TEST_F(BadInput, Tracks) {
  const auto pool = [](const std::vector<std::size_t>& tracks) {
    return pool_tracks({{1, 0}, {-2, 0}, {0, 1}}, tracks);
  };
  EXPECT_TRUE(refuses([&] { return pool({0, 1}); }, {"2 track numbers"}));
  EXPECT_TRUE(refuses([&] { return pool({0, 2, 2}); }, {"track 1 has no vectors"}));
  EXPECT_TRUE(refuses([&] { return pool({0, 1, SIZE_MAX}); }, {"query 2 is in track"}));
  EXPECT_TRUE(refuses([&] { return pool({0, 0, 1}); }, {"cancel out"}));
}

}  // namespace
}  // namespace truenear::test

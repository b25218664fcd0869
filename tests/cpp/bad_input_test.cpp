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
  };
  for (std::size_t i = 0; i < statuses.size(); ++i)
    EXPECT_EQ(statuses[i], TN_ERROR_INPUT) << "call " << i;
  tn_gallery_free(nullptr);
  tn_rows_free(nullptr);
  tn_result_free(nullptr);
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

}  // namespace
}  // namespace truenear::test

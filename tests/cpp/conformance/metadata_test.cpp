#include "conformance/fixture.hpp"

namespace truenear::test {
namespace {

using namespace std::chrono_literals;

TEST_P(Conformance, MetadataComesBackAsItWentIn) {
  const Value row = {{"count", -7},
                     {"share", 0.5},
                     {"flag", true},
                     {"text", std::string(300, '\0')},
                     {"when", Value::Timestamp(5us)},
                     {"local", Value::LocalTimestamp(-5us)},
                     {"tags", Value::list({"a", "b"})},
                     {"json", {{"box", Value::list({1, std::nullopt})}}}};
  Gallery gallery = make_gallery(1, Metric::l2);
  gallery.add({{0}, {1}}, {.metadata = Value::list({row, {}})});
  const Value found = gallery.search({{1}}, 2).metadata(0);
  EXPECT_TRUE(found == Value::list({Value::object({}), row}));
  EXPECT_EQ(found[1]["tags"][1].string(), "b");
  EXPECT_EQ(gallery.columns()["when"].string(), "timestamp");

  gallery.update_metadata({0}, Value::list({{{"count", 8}, {"flag", std::nullopt}}}));
  EXPECT_EQ(gallery.get_metadata({0})[0]["count"].integer(), 8);
  EXPECT_EQ(gallery.find({{"flag", {{"$exists", false}}}}), (Keys{0, 1}));
  EXPECT_TRUE(refuses(
      [&] {
        gallery.update_metadata({1}, Value::list({{{"count", "8"}}}));
      },
      {"'count'"}));
  EXPECT_TRUE(refuses(
      [&] {
        gallery.update_metadata({1}, Value::list({{{"a", 1}, {"a", 2}}}));
      },
      {"twice"}));
  EXPECT_TRUE(refuses(
      [&] {
        gallery.update_metadata({1}, Value::list({{{"a", "\xFF"}}}));
      },
      {"UTF-8"}));
  EXPECT_EQ(gallery.remove_matching({.where = {{"count", 8.0}}}), 1U);
  EXPECT_EQ(gallery.count(), 1U);
}

TEST_P(Conformance, WhereIsExact) {
  constexpr std::int64_t kRows = 1500;
  constexpr std::int64_t kPastFloats = std::int64_t{1} << 60;
  const Problem problem = make_problem("gaussian", Metric::l2, {kRows, 4, 40}, 1);
  const Answers ranking = rank_all(problem);
  std::vector<Value> metadata;
  for (std::int64_t id = 0; id < kRows; ++id)
    metadata.push_back({{"serial", kPastFloats + id}, {"side", id % 2 == 0 ? "left" : "right"}});
  Gallery gallery = make_gallery(problem.rows.dim, problem.metric);
  gallery.add(problem.rows.view(), {.metadata = Value::list(metadata)});
  for (const std::int64_t end : {0, 9, 700, 1500}) {
    const Value where = {{"serial", {{"$lt", kPastFloats + end}}}, {"side", {{"$ne", "left"}}}};
    const Answers eligible =
        only(ranking, [=](std::int64_t id) { return id < end && id % 2 == 1; });
    EXPECT_TRUE(
        same_bits(gallery.search(problem.queries.view(), 7, {.where = where}), top(eligible, 7)));
  }
}

}  // namespace
}  // namespace truenear::test

// A gallery in a file gives the defined bits, whichever back end wrote it.
#include "conformance/fixture.hpp"
#include "support/temporary_folder.hpp"

namespace truenear::test {
namespace {

TEST_P(Conformance, FileGalleryIsExactWhenReopenedAndRefreshed) {
  const ScopedVariable isa("TRUENEAR_ISA", GetParam().isa);
  const GalleryOptions options{.backend = GetParam().backend};
  for (const Metric metric : kMetrics) {
    const Problem problem = make_problem("drifting_mean", metric, {500, 3, 37}, 1);
    const Answers ranking = rank_all(problem);
    const auto is_exact = [&](const Gallery& gallery, std::int64_t first_id, std::int64_t end_id) {
      const auto is_there = [&](std::int64_t id) { return id >= first_id && id < end_id; };
      return same_bits(gallery.search(problem.queries.view(), 10), top(only(ranking, is_there), 10))
             << " in " << problem.description;
    };
    const TemporaryFolder folder;
    const std::string path = folder / "gallery.tn";
    create(path, problem.rows.dim, metric, {.backend = "cpu"}).add(problem.rows.view(0, 130));
    Gallery reader = open(path, OpenMode::read, options);
    Gallery writer = open(path, OpenMode::write, options);
    writer.add(problem.rows.view(130, 1));
    EXPECT_TRUE(is_exact(reader, 0, 130));
    reader.refresh();
    EXPECT_TRUE(is_exact(reader, 0, 131));

    Transaction abandoned = writer.transaction();
    writer.add(problem.queries.view());
    abandoned.rollback();
    EXPECT_TRUE(is_exact(writer, 0, 131));
    writer.add(problem.rows.view(131, 369));
    writer.remove(Keys::consecutive(0, 70));
    reader.refresh();
    EXPECT_TRUE(is_exact(reader, 70, 500));
    EXPECT_TRUE(is_exact(open(path, OpenMode::read, options), 70, 500));

    writer.compact();
    reader.refresh();
    EXPECT_TRUE(is_exact(writer, 70, 500));
    EXPECT_TRUE(is_exact(reader, 70, 500));
  }
}

}  // namespace
}  // namespace truenear::test

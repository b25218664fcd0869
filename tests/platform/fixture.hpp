#ifndef TRUENEAR_TESTS_PLATFORM_FIXTURE_HPP
#define TRUENEAR_TESTS_PLATFORM_FIXTURE_HPP

#include <gtest/gtest.h>

#include <atomic>
#include <set>

#include "base/os/paths.hpp"
#include "base/os/programs.hpp"
#include "base/whole_file.hpp"
#include "rows.hpp"
#include "support/temporary_folder.hpp"

namespace truenear::test {

// No one code page has all these letters, and the last is outside the basic plane.
inline constexpr const char* kForeignName = "Größe 画廊 галерея 😀";

struct Outcome {
  std::string ending;
  std::string printed;
};

// Every test works in a folder whose name is not ASCII.
class Platform : public testing::Test {
 protected:
  Platform() { os::make_private_folders(folder); }

  Outcome run(std::vector<std::string> words, std::vector<std::string> variables = {}) {
    const std::string output = temporary / ("output " + std::to_string(runs_++));
    const std::string ending =
        os::run_program({std::move(words), std::move(variables), folder, output});
    std::string printed = core::read_whole_file(output);
    std::erase(printed, '\r');
    return {ending, printed};
  }

  // Empty if the other process did it.
  std::string in_peer(const std::string& action, int number = 0) {
    const Outcome outcome = run({FILE_PEER, action, std::to_string(number)}, {"GALLERY=" + name});
    return outcome.ending + outcome.printed;
  }

  [[nodiscard]] Gallery create_with_rows(int count) const {
    Gallery gallery = create(path, kRowDim, Metric::l2);
    add_rows(gallery, 0, count);
    return gallery;
  }

  [[nodiscard]] bool file_holds_row(int row) const {
    const std::vector<float> values = values_from(row, row + 1);
    const std::string_view bytes(reinterpret_cast<const char*>(values.data()),
                                 kRowDim * sizeof(float));
    return core::read_whole_file(name).find(bytes) != std::string::npos;
  }

  void expect_only_the_gallery() const {
    EXPECT_EQ(os::names_in(folder), std::vector{os::text_of(path.filename())});
  }

  const TemporaryFolder temporary;
  const std::string folder = temporary / kForeignName;
  const std::string name = folder + "/" + kForeignName + ".tn";
  const std::filesystem::path path = os::native_path(name);

 private:
  std::atomic<int> runs_ = 0;
};

}  // namespace truenear::test

#endif

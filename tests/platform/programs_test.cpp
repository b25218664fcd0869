// Starting programs, and the libraries that they load.
#include "base/os/libraries.hpp"
#include "fixture.hpp"
#include "support/assertions.hpp"

namespace truenear::test {
namespace {

TEST_F(Platform, ProgramGetsItsWordsVariablesAndFolderAsTheyAre) {
  const Outcome outcome =
      run({FILE_PEER, "echo", "two words", "", R"(a"b)", R"(c\"d\)", "$HOME %PATH% & e"},
          {std::string("GALLERY=") + kForeignName});
  EXPECT_EQ(outcome.ending, "exited with 7");
  EXPECT_EQ(outcome.printed, std::string(R"([two words][][a"b][c\"d\][$HOME %PATH% & e] )") +
                                 kForeignName + " in " + kForeignName);
}

TEST_F(Platform, StaticLibraryWorksBeforeMain) { EXPECT_EQ(in_peer("early"), ""); }

class Loading : public Platform {
 protected:
  static void place(const std::string& file, const std::string& destination) {
    os::make_private_folders(destination);
    const std::filesystem::path source = os::native_path(file);
    std::filesystem::copy_file(source, os::native_path(destination) / source.filename());
  }

  Outcome search_on(const std::string& backend, const std::string& library_path = "") {
    return run({program, backend}, {"TRUENEAR_LIBRARY_PATH=" + library_path, "WINEPATH=", "PATH="});
  }

  Loading() { place(LOADING_PEER, folder + "/bin"); }

  const std::string program = folder + "/bin/loading_peer" + os::kProgramSuffix;
};

TEST_F(Loading, ProgramStartsWithoutTheLibraryAndIgnoresTheWorkingDirectory) {
  place(LIBRARY_FILE, folder);
  const Outcome outcome = search_on("cpu", ".");
  EXPECT_EQ(outcome.ending, "exited with 3");
  EXPECT_TRUE(holds(outcome.printed, {"cannot find", "TRUENEAR_LIBRARY_PATH"}));
}

TEST_F(Loading, LibraryIsFoundByTheVariableAndFindsItsPlugins) {
  place(LIBRARY_FILE, folder + "/elsewhere");
  place(PLUGIN_FILE, folder + "/elsewhere");
  const std::string list = folder + "/nowhere" + os::kListSeparator + folder + "/elsewhere";
  EXPECT_EQ(search_on("example", list).printed, "row 1 on example\n");
}

TEST_F(Loading, LibraryIsFoundFromTheProgram) {
  place(LIBRARY_FILE, folder + "/lib");
  EXPECT_EQ(search_on("cpu").printed, "row 1 on cpu\n");
}

TEST_F(Loading, BrokenLibraryIsReportedAndNotPassedOver) {
  place(LIBRARY_FILE, folder + "/lib");
  const std::string file = os::text_of(os::native_path(LIBRARY_FILE).filename());
  core::write_whole_file(folder + "/bin/" + file, "no library");
  const Outcome outcome = search_on("cpu");
  EXPECT_EQ(outcome.ending, "exited with 3");
  EXPECT_TRUE(holds(outcome.printed, {"cannot open", kForeignName}));
}

}  // namespace
}  // namespace truenear::test

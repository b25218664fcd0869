#include "module/workshop.hpp"

#include <algorithm>
#include <filesystem>

#include "base/failure.hpp"
#include "base/os/paths.hpp"
#include "base/os/process.hpp"
#include "base/os/programs.hpp"
#include "base/whole_file.hpp"

namespace truenear::module {

std::string find_program(const std::string& name, const char* home_variable,
                         const char* usual_home) {
  std::vector<std::string> folders = os::folders_in("PATH");
  if (const std::string home = os::environment_variable(home_variable); !home.empty()) {
    folders.insert(folders.begin(), home + "/bin");
  }
  folders.push_back(core::concat(usual_home, "/bin"));
  for (const std::string& folder : folders) {
    std::string path = core::concat(folder, "/", name, os::kProgramSuffix);
    if (os::is_absolute(folder) && os::is_program(path)) return path;
  }
  core::fail(TN_ERROR_BACKEND, "it is neither on PATH nor under ", home_variable, " or ",
             usual_home);
}

Workshop::Workshop() : folder_(os::make_temporary_folder()) {}

Workshop::~Workshop() {
  try {
    std::filesystem::remove_all(os::native_path(folder_));
  } catch (const std::exception&) {
    return;  // a leftover temporary folder does not undo the work
  }
}

std::string Workshop::run(std::vector<std::string> command,
                          std::vector<std::string> variables) const {
  constexpr size_t kQuotedOutputBytes = 2000;
  variables.push_back(core::concat(os::kTemporaryFolderVariable, "=", folder_));
  const std::string program = command.front();
  const std::string output = path_of("output.txt");
  const std::string ending =
      os::run_program({std::move(command), std::move(variables), folder_, output});
  std::string printed = core::read_whole_file(output);
  std::erase(printed, '\r');
  if (ending.empty()) return printed;
  printed.resize(std::min(printed.find_last_not_of('\n') + 1, kQuotedOutputBytes));
  core::fail(TN_ERROR_BACKEND, program, " ", ending, ": ", printed);
}

}  // namespace truenear::module

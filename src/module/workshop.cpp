#include "module/workshop.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "base/environment.hpp"
#include "base/failure.hpp"
#include "base/file_failure.hpp"
#include "base/scope_exit.hpp"
#include "module/files.hpp"
#include "module/target.hpp"

extern "C" char** environ;  // NOLINT(readability-redundant-declaration): not every libc has it

namespace truenear::module {
namespace {

constexpr size_t kQuotedOutputBytes = 2000;

std::vector<char*> null_terminated(std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  std::ranges::transform(texts, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

void inherit_environment(std::vector<std::string>& variables) {
  for (char* const* entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view inherited = *entry;
    const std::string_view name = inherited.substr(0, inherited.find('=') + 1);
    const auto overrides = [&](const std::string& given) { return given.starts_with(name); };
    if (std::ranges::none_of(variables, overrides)) variables.emplace_back(inherited);
  }
}

// Looked up at run time, so that the library still loads with a C library that lacks it.
int add_change_of_folder(posix_spawn_file_actions_t* actions, const char* folder) {
  const auto add = reinterpret_cast<int (*)(posix_spawn_file_actions_t*, const char*)>(
      dlsym(RTLD_DEFAULT, "posix_spawn_file_actions_addchdir_np"));
  return add != nullptr ? add(actions, folder) : ENOSYS;
}

pid_t spawn(std::vector<std::string>& command, std::vector<std::string>& variables,
            const std::string& folder, const std::string& output) {
  const auto check = [&](int error) {
    errno = error;
    if (error != 0) core::fail_for_errno("start", command.front());
  };
  posix_spawn_file_actions_t actions;
  check(posix_spawn_file_actions_init(&actions));
  const core::ScopeExit destroy([&] { posix_spawn_file_actions_destroy(&actions); });
  check(add_change_of_folder(&actions, folder.c_str()));
  check(posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0));
  check(posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output.c_str(),
                                         O_WRONLY | O_CREAT | O_TRUNC, 0600));
  check(posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO));
  pid_t child = 0;
  check(posix_spawn(&child, command.front().c_str(), &actions, nullptr,
                    null_terminated(command).data(), null_terminated(variables).data()));
  return child;
}

}  // namespace

std::string find_program(const std::string& name, const char* home_variable,
                         const char* usual_home) {
  std::vector<std::string> folders = split(core::environment_variable("PATH"), ':');
  if (const std::string home(core::environment_variable(home_variable)); !home.empty()) {
    folders.insert(folders.begin(), home + "/bin");
  }
  folders.push_back(core::concat(usual_home, "/bin"));
  for (const std::string& folder : folders) {
    std::string path = core::concat(folder, "/", name);
    struct stat status {};
    if (folder.starts_with('/') && stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
        access(path.c_str(), X_OK) == 0) {
      return path;
    }
  }
  core::fail(TN_ERROR_BACKEND, "it is neither on PATH nor under ", home_variable, " or ",
             usual_home);
}

Workshop::Workshop() {
  const std::string_view chosen = core::environment_variable("TMPDIR");
  folder_ = core::concat(chosen.starts_with('/') ? chosen : "/tmp", "/truenear-XXXXXX");
  if (mkdtemp(folder_.data()) == nullptr) core::fail_for_errno("make", folder_);
}

Workshop::~Workshop() {
  try {
    std::filesystem::remove_all(folder_);
  } catch (const std::exception&) {
    return;  // a leftover temporary folder does not undo the work
  }
}

std::string Workshop::run(std::vector<std::string> command,
                          std::vector<std::string> variables) const {
  variables.push_back("TMPDIR=" + folder_);
  inherit_environment(variables);
  const std::string output = path_of("output.txt");
  const pid_t child = spawn(command, variables, folder_, output);
  // If the host program reaps children itself the status stays 0, and a failure shows as a missing
  // file instead.
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  std::string printed = read_file(output);
  if (status == 0) return printed;
  printed.resize(std::min(printed.find_last_not_of('\n') + 1, kQuotedOutputBytes));
  core::fail(TN_ERROR_BACKEND, command.front(),
             WIFEXITED(status) ? " exited with " : " ended by signal ",
             WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status), ": ", printed);
}

}  // namespace truenear::module

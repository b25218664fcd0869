#include "base/os/programs.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#if defined(__APPLE__)
#include <crt_externs.h>
#endif

#include <algorithm>
#include <cerrno>

#include "base/file_failure.hpp"
#include "base/scope_exit.hpp"

namespace truenear::os {
namespace {

char** inherited_variables() {
#if defined(__APPLE__)
  return *_NSGetEnviron();  // there, only a program can name `environ`
#else
  return environ;
#endif
}

std::vector<char*> null_terminated(std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  std::ranges::transform(texts, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

void inherit_environment(std::vector<std::string>& variables) {
  for (char* const* entry = inherited_variables(); entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view inherited = *entry;
    const std::string_view name = inherited.substr(0, inherited.find('=') + 1);
    const auto overrides = [&](const std::string& given) { return given.starts_with(name); };
    if (std::ranges::none_of(variables, overrides)) variables.emplace_back(inherited);
  }
}

int add_change_of_folder(posix_spawn_file_actions_t* actions, const char* folder) {
#if defined(__GLIBC__) && __GLIBC__ == 2 && __GLIBC_MINOR__ < 29
  // The wheels are built for this version, and mostly run on later ones, which have the function.
  const auto add = reinterpret_cast<int (*)(posix_spawn_file_actions_t*, const char*)>(
      dlsym(RTLD_DEFAULT, "posix_spawn_file_actions_addchdir_np"));
  return add != nullptr ? add(actions, folder) : ENOSYS;
#else
  return posix_spawn_file_actions_addchdir_np(actions, folder);
#endif
}

pid_t spawn(Command& command) {
  const auto check = [&](int error) {
    errno = error;
    if (error != 0) core::fail_for_errno("start", command.words.front());
  };
  posix_spawn_file_actions_t actions;
  check(posix_spawn_file_actions_init(&actions));
  const core::ScopeExit destroy([&] { posix_spawn_file_actions_destroy(&actions); });
  check(add_change_of_folder(&actions, command.folder.c_str()));
  check(posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0));
  check(posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, command.output.c_str(),
                                         O_WRONLY | O_CREAT | O_TRUNC, 0600));
  check(posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO));
  pid_t child = 0;
  check(posix_spawn(&child, command.words.front().c_str(), &actions, nullptr,
                    null_terminated(command.words).data(),
                    null_terminated(command.variables).data()));
  return child;
}

}  // namespace

bool is_program(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
         access(path.c_str(), X_OK) == 0;
}

std::string run_program(Command command) {
  inherit_environment(command.variables);
  const pid_t child = spawn(command);
  // If the host program reaps children itself the status stays 0, and a failure shows as a missing
  // file instead.
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (status == 0) return "";
  return WIFEXITED(status) ? core::concat("exited with ", WEXITSTATUS(status))
                           : core::concat("ended by signal ", WTERMSIG(status));
}

}  // namespace truenear::os

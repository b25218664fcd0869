// Carries out its arguments in order, and prints a line for each:
//
//   cd=FOLDER        changes the working directory
//   set=NAME=VALUE   sets a variable
//   use=MODULE       sends the commands that follow to a module, opened with RTLD_GLOBAL
//   privileged       says whether set-uid took effect
//   anything else    a command of commands.cpp
#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <truenear/cpp/exceptions.hpp>

extern "C" void run_command(const char* command);

namespace {

char* after(const char* prefix, char* argument) {
  const std::size_t length = std::strlen(prefix);
  return std::strncmp(argument, prefix, length) == 0 ? argument + length : nullptr;
}

}  // namespace

int main(int argc, char** argv) {
  auto* run = &run_command;
  for (int i = 1; i < argc; ++i) {
    if (const char* folder = after("cd=", argv[i])) {
      if (chdir(folder) != 0) return 2;
    } else if (char* assignment = after("set=", argv[i])) {
      if (putenv(assignment) != 0) return 2;
    } else if (const char* file = after("use=", argv[i])) {
      void* module = dlopen(file, RTLD_NOW | RTLD_GLOBAL);
      if (module == nullptr) return 2;
      run = reinterpret_cast<decltype(run)>(dlsym(module, "run_command"));
    } else if (std::strcmp(argv[i], "privileged") == 0) {
      std::puts(geteuid() != getuid() ? "privileged" : "unprivileged");
    } else {
      try {
        run(argv[i]);
      } catch (const truenear::LibraryError& error) {
        std::printf("LibraryError: %s\n", error.what());
      } catch (const truenear::InputError& error) {
        std::printf("InputError: %s\n", error.what());
      }
    }
  }
}

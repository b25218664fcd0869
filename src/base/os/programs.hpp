// Runs other programs, with no shell.
#pragma once

#include <string>
#include <vector>

#include "base/os/system.hpp"

namespace truenear::os {

inline constexpr const char* kProgramSuffix = kIsWindows ? ".exe" : "";
// The environment variable that tells a program where to put temporary files.
inline constexpr const char* kTemporaryFolderVariable = kIsWindows ? "TMP" : "TMPDIR";

bool is_program(const std::string& path);

struct Command {
  std::vector<std::string> words;      // the first is the program's absolute path
  std::vector<std::string> variables;  // NAME=VALUE, which override this process's own
  std::string folder;                  // the working directory
  std::string output;                  // a new file for all that it prints
};

// Waits for it. Returns nothing if it succeeded, and otherwise how it ended, as "exited with 1".
std::string run_program(Command command);

}  // namespace truenear::os

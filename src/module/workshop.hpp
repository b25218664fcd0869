// Runs other programs, with no shell and nothing taken from the working directory.
#pragma once

#include <string>
#include <vector>

namespace truenear::module {

// The absolute path of a program in $home_variable/bin, on PATH, or in usual_home/bin.
std::string find_program(const std::string& name, const char* home_variable,
                         const char* usual_home);

// A private temporary folder, removed on destruction, in which programs run.
class Workshop {
 public:
  Workshop();
  ~Workshop();
  Workshop(const Workshop&) = delete;
  Workshop& operator=(const Workshop&) = delete;

  [[nodiscard]] std::string path_of(const std::string& name) const { return folder_ + "/" + name; }

  // Returns what the program printed, or throws a core::Failure that holds it. `variables` are
  // NAME=VALUE, and override this process's own.
  // NOLINTNEXTLINE(modernize-use-nodiscard): most callers want a file instead
  std::string run(std::vector<std::string> command, std::vector<std::string> variables = {}) const;

 private:
  std::string folder_;
};

}  // namespace truenear::module

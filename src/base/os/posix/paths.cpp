#include "base/os/paths.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

#include "base/file_failure.hpp"
#include "base/os/process.hpp"

namespace truenear::os {

std::filesystem::path native_path(std::string_view path) { return path; }

std::string text_of(const std::filesystem::path& path) { return path; }

bool is_absolute(std::string_view path) { return path.starts_with('/'); }

void make_private_folders(const std::string& folder) {
  for (size_t end = 0; end != std::string::npos;) {
    end = folder.find('/', end + 1);
    mkdir(folder.substr(0, end).c_str(), 0700);
  }
}

std::string make_temporary_folder() {
  const std::string chosen = environment_variable("TMPDIR");
  std::string folder = (is_absolute(chosen) ? chosen : "/tmp") + "/truenear-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) core::fail_for_errno("make", folder);
  return folder;
}

}  // namespace truenear::os

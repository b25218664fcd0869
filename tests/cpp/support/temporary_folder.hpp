#ifndef TRUENEAR_TESTS_SUPPORT_TEMPORARY_FOLDER_HPP
#define TRUENEAR_TESTS_SUPPORT_TEMPORARY_FOLDER_HPP

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <string>

namespace truenear::test {

// In memory where the system has such a folder, so that syncs cost nothing.
class TemporaryFolder {
 public:
  TemporaryFolder()
      : path_(
            (access("/dev/shm", W_OK) == 0 ? "/dev/shm" : std::filesystem::temp_directory_path()) /
            "truenear-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot make " + path_);
  }
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  std::string operator/(const char* name) const { return path_ + "/" + name; }

 private:
  std::string path_;
};

}  // namespace truenear::test

#endif

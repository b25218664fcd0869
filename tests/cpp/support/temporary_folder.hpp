#ifndef TRUENEAR_TESTS_SUPPORT_TEMPORARY_FOLDER_HPP
#define TRUENEAR_TESTS_SUPPORT_TEMPORARY_FOLDER_HPP

#include <filesystem>
#include <random>
#include <string>

namespace truenear::test {

// In memory where the system has such a folder, so that syncs cost nothing.
class TemporaryFolder {
 public:
  TemporaryFolder() {
    namespace fs = std::filesystem;
    const fs::path memory = "/dev/shm";
    const fs::path parent =
        memory.is_absolute() && fs::is_directory(memory) ? memory : fs::temp_directory_path();
    do {
      path_ = (parent / ("truenear-" + std::to_string(std::random_device()()))).string();
    } while (!fs::create_directory(path_));
  }
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  std::string operator/(const std::string& name) const { return path_ + "/" + name; }

 private:
  std::string path_;
};

}  // namespace truenear::test

#endif

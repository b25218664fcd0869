// Files that appear whole or not at all. Failures are TN_ERROR_FILE.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/os/file_system.hpp"

namespace truenear::core {

// A new file, written beside its path as PATH.partial and then renamed to it. The name is fixed so
// that the next attempt clears up after a crash: what is left may hold erased rows.
class PartialFile {
 public:
  using Warn = void (*)(const std::string& message);

  // `path` is resolved. The two files decide the permissions, as in FileSystem::create. It fails
  // with EWOULDBLOCK if another is being written for the path. `warn` may be null.
  PartialFile(const std::string& path, const os::File* replaced, const os::File* source, Warn warn);
  // Removes the file unless it was published.
  ~PartialFile();
  PartialFile(const PartialFile&) = delete;
  PartialFile& operator=(const PartialFile&) = delete;

  // It is locked.
  [[nodiscard]] const std::shared_ptr<os::File>& file() const { return file_; }

  // Gives it its path, after the caller has synced it. The name is durable only after
  // FileSystem::sync_folder_of. Returns false if the path is taken and is not to be replaced.
  [[nodiscard]] bool publish(bool replace);

  // Removes what a crash left of one for this path, unless one is being written.
  static void remove_abandoned(const std::string& path);

 private:
  std::string path_;
  std::string partial_path_;
  std::shared_ptr<os::File> file_;
  Warn warn_;
  bool published_ = false;
};

// After a failure or a crash, the path holds either what it held before or all of the bytes.
void write_whole_file(const std::string& path, std::string_view bytes);

// Refuses what is no regular file, or is over 1 GiB.
std::string read_whole_file(const std::string& path);

}  // namespace truenear::core

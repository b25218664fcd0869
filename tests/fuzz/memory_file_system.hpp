#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "base/os/file_system.hpp"

namespace truenear::fuzz {

// Files on the heap, for one thread. While it lives, it is the library's file system. Reading a
// mapping outside its range, or past the end of its file, is an AddressSanitizer error.
class MemoryFileSystem final : public os::FileSystem {
 public:
  struct Contents;

  MemoryFileSystem() { os::set_file_system(this); }
  ~MemoryFileSystem() override { os::set_file_system(nullptr); }
  MemoryFileSystem(const MemoryFileSystem&) = delete;
  MemoryFileSystem& operator=(const MemoryFileSystem&) = delete;

  void put(const std::string& path, std::string_view bytes);
  [[nodiscard]] const Contents* find(const std::string& path) const;

  std::string resolve(const std::string& path) override { return path; }
  std::unique_ptr<os::File> open(const std::string& path, Mode mode) override;
  std::unique_ptr<os::File> create(const std::string& path, const os::File* replaced,
                                   const os::File* source) override;
  bool rename(const std::string& from, const std::string& to, bool replace) override;
  void remove(const std::string& path) override { files_.erase(path); }
  void sync_folder_of(const std::string& /*path*/) override {}

 private:
  std::map<std::string, std::shared_ptr<Contents>> files_;
};

}  // namespace truenear::fuzz

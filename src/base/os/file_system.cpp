#include "base/os/file_system.hpp"

#include <atomic>

namespace truenear::os {
namespace {

std::atomic<FileSystem*> replacement{nullptr};

}  // namespace

FileSystem& file_system() {
  FileSystem* const other = replacement;
  return other != nullptr ? *other : native_file_system();
}

void set_file_system(FileSystem* other) { replacement = other; }

}  // namespace truenear::os
